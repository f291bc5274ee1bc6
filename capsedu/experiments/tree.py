"""Given parts with true poses, who finds the wholes at new angles, and who finds the tree?"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import TensorDataset

from capsedu._support.seeds import seeded
from capsedu.architectures.parse_net import ParseNet, read_tree
from capsedu.architectures.part_transformer import PartTransformer, RelativeTransformer
from capsedu.datasets.assemblies import CLUTTER, EMPTY, VIEWS, Parts, make_scenes, turn_scenes
from capsedu.evaluation import evaluating, is_right, score_all
from capsedu.experiments.fitting import fit
from capsedu.experiments.results import load_results
from capsedu.experiments.runner import Experiment, Trial
from capsedu.memory import count_weights
from capsedu.objectives import Objective, usual_objective
from capsedu.routings import Step

MODELS: dict[str, Callable[[], nn.Module]] = {
    "capsules": ParseNet,
    "1-iteration": partial(ParseNet, iterations=1),
    "em": partial(ParseNet, routing="em"),
    "free": partial(ParseNet, free=True),
    "free-dynamic": partial(ParseNet, free=True, routing="dynamic"),
    "free-uniform": partial(ParseNet, free=True, routing="uniform"),
    "transformer": PartTransformer,
    "transformer-augmented": PartTransformer,
    "transformer-relative": RelativeTransformer,
}


def turn_at_random(parts: Parts) -> Parts:
    """Augmentation. It turns a scene as one: to turn each whole, it would need the tree."""
    return turn_scenes(parts, 360 * torch.rand(len(parts)))


def fit_scenes(
    trial: Trial,
    model: nn.Module,
    objective: Objective = usual_objective,
    augment: Callable[[Any], Any] | None = None,
) -> dict[str, Any]:
    """Train on upright scenes, with the variant's own schedule. Returns what that cost."""
    scenes = make_scenes(trial.settings["training_scenes"], seed=trial.seed)
    own = replace(trial, settings=trial.settings["training"][trial.variant])
    started = time.process_time()
    history = fit(
        own, model, TensorDataset(scenes.parts, scenes.labels), objective, augment=augment
    )
    return {
        "weights": count_weights(model),
        "cpu_seconds": round(time.process_time() - started, 1),
        "seconds": history.seconds,
    }


def share(right: Tensor) -> float:
    """The share that is true, rounded for a results file."""
    return round(right.float().mean().item(), 5)


def share_found(model: nn.Module, inputs: Tensor, labels: Tensor) -> float:
    """The share of scenes in which the model's two highest scores are the two true wholes."""
    return share(is_right(score_all(model, inputs), labels))


def score_tree(step: Step, owners: Tensor) -> dict[str, float]:
    """Three shares, each from 0 to 1.

    ``routed``: the parts of wholes whose largest coupling is to their own whole. ``left_out``: the
    clutter that ``read_tree`` gives to no whole. ``exact``: the scenes that it gets wholly right.
    """
    members = (owners != CLUTTER) & (owners != EMPTY)
    right = read_tree(step) == owners
    return {
        "routed": share((step.couplings.argmax(dim=2).view_as(owners) == owners)[members]),
        "left_out": share(right[owners == CLUTTER]),
        "exact": share((right | (owners == EMPTY)).flatten(1).all(dim=1)),
    }


def run(trial: Trial) -> dict[str, Any]:
    """Train from the wholes' labels alone, then take every test."""
    model = MODELS[trial.variant]()
    augment = turn_at_random if trial.variant.endswith("augmented") else None
    values = fit_scenes(trial, model, augment=augment)
    for view in VIEWS:
        test = make_scenes(trial.settings["test_scenes"], view, seed="test")
        values[view] = {"found": share_found(model, test.parts, test.labels)}
        if isinstance(model, ParseNet):
            with evaluating(model):
                values[view] |= score_tree(model.steps(test.parts)[-1], test.owners)

    few = make_scenes(trial.settings["test_scenes"] // 4, seed="turns")
    turned = [turn_scenes(few.parts, degrees) for degrees in trial.settings["turns"]]
    values["found_by_turn"] = [share_found(model, parts, few.labels) for parts in turned]
    if trial.variant == "capsules":  # so few that the results can hold them
        values["state"] = {name: weight.tolist() for name, weight in model.state_dict().items()}
    return values


def load_parse_net(seed: int = 0) -> ParseNet:
    """The ``ParseNet`` that the shipped experiment trained with this seed."""
    results = load_results("tree")
    if seed not in results.seeds:
        raise ValueError(f"the shipped seeds are {results.seeds}, got {seed!r}")
    state = results.values("capsules", "state")[results.seeds.index(seed)]
    with seeded("loading"):
        model = ParseNet()
    model.load_state_dict({name: torch.tensor(weight) for name, weight in state.items()})
    return model.eval()


def schedule(epochs: int, learning_rate: float) -> dict[str, float]:
    """One variant's ``Settings``."""
    return {"epochs": epochs, "batch_size": 32, "learning_rate": learning_rate}


SCENES = {
    "training_scenes": 20_000,
    "test_scenes": 2_000,
    "turns": [0, 15, 30, 45, 60, 90, 120, 150, 180],
}
TRAINING = {
    "capsules": schedule(1, 0.03),
    "1-iteration": schedule(1, 0.1),
    "em": schedule(1, 0.03),
    "free": schedule(1, 0.03),
    "free-dynamic": schedule(1, 0.03),
    "free-uniform": schedule(1, 0.03),
    "transformer": schedule(1, 0.004),
    "transformer-augmented": schedule(3, 0.004),
}

EXPERIMENT = Experiment(
    name="tree",
    question="Given parts with true poses, does routing find which whole each belongs to?",
    variants=tuple(TRAINING),
    seeds=(0, 1, 2),
    settings=SCENES | {"training": TRAINING},
    quick_settings={"training_scenes": 4, "test_scenes": 8},
    run=run,
)

RELATIVE = replace(
    EXPERIMENT,
    name="tree-relative",
    question="Given relative poses, does a transformer find the wholes at new angles too?",
    variants=("transformer-relative",),
    # Of 0.004, 0.01, 0.02 and 0.04, this rate had the least loss on upright validation scenes.
    settings=SCENES | {"training": {"transformer-relative": schedule(1, 0.01)}},
)
