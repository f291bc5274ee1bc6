"""The shipped ``fashion`` and ``fashion-cnn``: the networks of ``mnist``, trained on clothes."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from capsedu.datasets import LabelledImages, load_fashion, random_shift
from capsedu.datasets.corruptions import flip
from capsedu.evaluation import accuracy, in_batches, score_all
from capsedu.experiments.fitting import by_epoch, fit, load_splits
from capsedu.experiments.runner import Experiment, Trial
from capsedu.models import Classifier, build_model
from capsedu.training import History

OPTIONS: dict[str, dict[str, Any]] = {
    "neither": {"vote_rate": 1, "muon": False},
    "vote-rate": {"muon": False},
    "muon": {"vote_rate": 1},
    "both": {},
}


def vary(images: Tensor) -> Tensor:
    """Mirror half the images, and move half by up to a pixel: test images are exactly centred."""
    mirrored, moved = torch.rand(2, len(images), 1, 1, 1).to(images.device) < 0.5
    images = torch.where(mirrored, flip(images, "left-right"), images)
    return torch.where(moved, random_shift(images, 1), images)


def train_on_clothes(
    trial: Trial, model: Classifier, others: Collection[str] = (), *, tuning: bool = False
) -> tuple[History, LabelledImages]:
    """``fit`` on varied clothes, and return the images that ``load_splits`` kept back too."""
    training, unseen = load_splits(trial, load_fashion, tuning=tuning)
    return fit(trial, model, training, augment=vary, others=others), unseen


def typical_lengths(model: Any, images: Tensor) -> list[float]:
    """The median length of the primary capsules of each type."""
    (lengths,) = in_batches(model, lambda x: [model.primary_capsules(x).norm(dim=2)], images)
    return [kind.median().item() for kind in lengths.chunk(model.grid[0], dim=1)]


def run(trial: Trial) -> dict[str, Any]:
    """Train on the training set, then look at the test set once."""
    model = build_model(trial.variant, seed=trial.seed)
    history, test = train_on_clothes(trial, model)
    answers = score_all(model, test.images).argmax(dim=1)
    return {
        "test_accuracy": int((answers == test.labels).sum()) / len(test),
        "test_answers": "".join(map(str, answers.tolist())),  # a digit for each image
        **by_epoch(history),
        "seconds": history.seconds,
    }


def run_silent_types(trial: Trial) -> dict[str, Any]:
    """Train briefly, with one or both of the optimiser's ``OPTIONS`` off."""
    model = build_model("course", seed=trial.seed)
    history, test = train_on_clothes(trial.setting(**OPTIONS[trial.variant]), model)
    return {
        "test_accuracy": accuracy(model, test),
        "typical_lengths": typical_lengths(model, test.images),
        "matrix_size": model.routed.weight.std().item(),
        "seconds": history.seconds,
    }


EXPERIMENT = Experiment(
    name="fashion",
    question="How do a course-size CapsNet and a CNN of its size do on pictures of clothes?",
    variants=("course", "cnn"),
    seeds=(0,),  # each run takes over 20 minutes
    settings={
        "epochs": 24,
        "batch_size": 128,
        "learning_rate": 2e-3,
        "vote_rate": 25,
        "muon": True,
        "shift": 0,  # ``vary`` moves the images
        "training_images": 60_000,
        "test_images": 10_000,
    },
    quick_settings={"epochs": 1, "training_images": 32, "test_images": 32},
    run=run,
    checkpoints={"course": "fashion", "cnn": "fashion-cnn"},
)
SILENT_TYPES = replace(
    EXPERIMENT,
    name="silent-types",
    question="Why are seven of the eight primary types in `fashion` nearly silent?",
    variants=tuple(OPTIONS),
    seeds=(0, 1, 2),
    settings={**EXPERIMENT.settings, "epochs": 2},
    checkpoints={},
    run=run_silent_types,
)
