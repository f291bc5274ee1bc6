"""The scenes of ``tree`` as pictures: what survives when the parts have to be found?"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from capsedu.architectures.pixel_parser import PixelParser, make_trunk, part_loss
from capsedu.datasets.assemblies import CLUTTER, EMPTY, WHOLES, Parts, Scenes, make_scenes, paint
from capsedu.datasets.scenes import pose, pose_differences
from capsedu.evaluation import in_batches
from capsedu.experiments.runner import Experiment, Trial
from capsedu.experiments.tree import fit_scenes, load_parse_net, share, share_found, turn_at_random
from capsedu.objectives import usual_objective

VIEWS = ("upright", "tumbled")  # a turned scene may not fit in the picture
NEAR = 0.5  # a found part stands for a true one if it is within this distance
SCHEDULE = {"epochs": 1, "batch_size": 16, "learning_rate": 0.01, "muon": True}
SCENES = {"training_scenes": 12_800, "test_scenes": 1_000}


def make_cnn(channels: int = 48) -> nn.Module:
    """The same trunk, then a convolution that sees a whole, and max pooling over the picture."""
    return nn.Sequential(
        make_trunk(channels),
        nn.Conv2d(channels, 64, kernel_size=5, stride=2, padding=2, bias=False),
        *(nn.BatchNorm2d(64), nn.ReLU(), nn.AdaptiveMaxPool2d(1), nn.Flatten()),
        nn.Linear(64, len(WHOLES)),
    )


def make_deeper_cnn(channels: int = 48) -> nn.Module:
    """``make_cnn`` with two small convolutions for its large one, and about as many weights."""
    return nn.Sequential(
        make_trunk(channels),
        nn.Conv2d(channels, 64, kernel_size=3, stride=2, padding=1, bias=False),
        *(nn.BatchNorm2d(64), nn.ReLU()),
        nn.Conv2d(64, 88, kernel_size=3, padding=1, bias=False),
        *(nn.BatchNorm2d(88), nn.ReLU(), nn.AdaptiveMaxPool2d(1), nn.Flatten()),
        nn.Linear(88, len(WHOLES)),
    )


def from_labels(model: nn.Module, parts: Parts, labels: Tensor) -> tuple[Tensor, Tensor]:
    """An objective that shows a model the picture, and tells it only which wholes are there."""
    return usual_objective(model, paint(parts), labels)


def from_parts(model: Any, parts: Parts, labels: Tensor) -> tuple[Tensor, Tensor]:
    """An objective that teaches the detector each part's pose. It scores no whole."""
    return part_loss(model.guess(paint(parts)), parts), torch.zeros_like(labels)


def spin_parts(parts: Parts) -> Parts:
    """Turn each part on the spot, by an angle of its own. That leaves no whole standing."""
    return parts @ pose(degrees=360 * torch.rand(parts.shape[:3])).to(parts)


def score_parts(model: PixelParser, images: Tensor, scenes: Scenes) -> dict[str, float]:
    """Match each member of a whole with the nearest found part, of any type, and score that."""

    def find_and_route(images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        found, presence = model.find_parts(images)
        couplings = model.parser.steps(found, presence)[-1].couplings
        return found.flatten(1, 2), presence.flatten(1), couplings.argmax(dim=2)

    found, presence, parents = in_batches(model, find_and_route, images)
    true, owners = scenes.parts.flatten(1, 2), scenes.owners.flatten(1)
    apart = torch.cdist(true[..., :2, 2], found[..., :2, 2])
    distance, nearest = apart.masked_fill(presence[:, None] < 0.25, torch.inf).min(dim=2)
    members = (owners != CLUTTER) & (owners != EMPTY)
    turn = pose_differences(true, found.take_along_dim(nearest[..., None, None], dim=1))[..., 2]
    return {
        "seen": share((distance < NEAR)[members]),
        "routed": share(((distance < NEAR) & (parents.gather(1, nearest) == owners))[members]),
        "degrees_off": round(turn[members].median().item(), 1),
    }


# Each variant's model and augmentation. Spun parts would leave a CNN no whole to name, so it meets
# every angle in scenes that are turned as one, at the cost of a rare tip that the picture cuts off.
VARIANTS: dict[str, tuple[Callable[[], nn.Module], Callable[[Parts], Parts] | None]] = {
    "taught-spun": (PixelParser, spin_parts),
    "taught-spun-long": (PixelParser, spin_parts),
    "taught-upright": (PixelParser, None),
    "labels-only": (PixelParser, None),
    "cnn": (make_cnn, None),
    "cnn-turned": (make_cnn, turn_at_random),
    "deeper-turned": (make_deeper_cnn, turn_at_random),
    "deeper-turned-long": (make_deeper_cnn, turn_at_random),
}


def run(trial: Trial) -> dict[str, Any]:
    """Train on pictures made from upright scenes, then test on those and on tumbled ones."""
    make_model, augment = VARIANTS[trial.variant]
    model: Any = make_model()
    if trial.variant.startswith("taught"):  # under the capsules that ``tree`` trained
        model.parser.load_state_dict(load_parse_net(trial.seed).state_dict())
        values = fit_scenes(trial, model, from_parts, augment)
    else:
        values = fit_scenes(trial, model, from_labels, augment)
    for view in VIEWS:
        test = make_scenes(trial.settings["test_scenes"], view, seed="test")
        images = torch.cat([paint(parts) for parts in test.parts.split(100)])
        values[view] = {"found": share_found(model, images, test.labels)}
        if isinstance(model, PixelParser):
            values[view] |= score_parts(model, images, test)
    return values


EXPERIMENT = Experiment(
    name="tree-pixels",
    question="Does the parse tree survive when the parts have to be read from pixels?",
    variants=("taught-spun", "taught-upright", "labels-only", "cnn"),
    seeds=(0, 1, 2),
    settings={
        **SCENES,
        "training": {
            "taught-spun": SCHEDULE,
            "taught-upright": SCHEDULE,
            "labels-only": SCHEDULE | {"vote_rate": 3},  # the capsules' own rate in ``tree``
            "cnn": SCHEDULE,
        },
    },
    quick_settings={"training_scenes": 4, "test_scenes": 8},
    run=run,
    checkpoints={"taught-spun": "tree-pixels"},
)

# The deeper CNN and its rate were the best of three designs and three rates, on upright validation
# scenes that were turned as in training.
AUGMENTED = replace(
    EXPERIMENT,
    name="tree-pixels-augmented",
    question="Does a CNN that trains on turned scenes find tumbled wholes as well as capsules do?",
    variants=("cnn-turned", "deeper-turned", "deeper-turned-long", "taught-spun-long"),
    settings={
        **SCENES,
        "training": {
            "cnn-turned": SCHEDULE,
            "deeper-turned": SCHEDULE,
            "deeper-turned-long": SCHEDULE | {"epochs": 3},
            "taught-spun-long": SCHEDULE | {"epochs": 3},
        },
    },
    checkpoints={},
)
