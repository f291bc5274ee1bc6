"""One long recipe on three tasks: the shipped ``…-deep`` models, and their controls."""

from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from capsedu.datasets import pairs, warp
from capsedu.datasets.affine import random_matrices
from capsedu.evaluation import accuracy
from capsedu.experiments import heads
from capsedu.experiments.fashion import train_on_clothes, typical_lengths
from capsedu.experiments.fitting import by_epoch, fit, load_splits
from capsedu.experiments.multimnist import ROUNDS, SHAPE, take_test, train_on_pairs
from capsedu.experiments.runner import Experiment, Trial
from capsedu.memory import count_weights
from capsedu.models import build_model

TASKS = {"mnist": "digits", "fashion": "clothes", "multimnist": "overlapping digits"}
RATE, DENSE_RATE = 0.03, 0.01  # the best for those heads in ``heads-tuning``
SETTINGS = {
    "epochs": 24,
    "batch_size": 128,
    "learning_rate": RATE,
    "vote_rate": 0.1,  # at 1, some primary types fall silent: see ``deep-tuning``
    "muon": True,
    "shift": 0,  # unless the task sets it
    "training_images": 60_000,
    "test_images": 10_000,
    ROUNDS: 5,
}


def distort(images: Tensor) -> Tensor:
    """Warp half the images, by up to half as much as chapter 13's affine test does."""
    gentle = (random_matrices(len(images)) + torch.eye(2)) / 2
    warped = torch.rand(len(images), 1, 1, 1).to(images.device) < 0.5
    return torch.where(warped, warp(images, gentle), images)


def run(trial: Trial, name: str = "deep", **options: Any) -> dict[str, Any]:
    """Train for one task, then look at its test set once."""
    found: dict[str, Any]
    paired = trial.variant == "multimnist"
    shape = {"image_shape": SHAPE} if paired else {}
    model = build_model(name, seed=trial.seed, **shape, **options)
    if paired:
        history, test = train_on_pairs(trial, model, [ROUNDS])
    elif trial.variant == "fashion":
        history, test = train_on_clothes(trial, model, [ROUNDS])
    else:
        training, test = load_splits(trial)
        history = fit(trial.setting(shift=2), model, training, augment=distort, others=[ROUNDS])
    if paired:
        found = take_test(model, test, trial.settings[ROUNDS])
    else:
        found = {"test_accuracy": accuracy(model, test)}
    if name == "deep":
        seen = pairs.make_pairs(test.images, test.labels) if paired else test
        found["typical_lengths"] = typical_lengths(model, seen.images)
    return found | {
        "weights": count_weights(model),
        **by_epoch(history),
        "seconds": history.seconds,
    }


def run_tuning(trial: Trial) -> dict[str, Any]:
    """Train on most of Fashion-MNIST's training set, and see in the rest which types are silent."""
    model = build_model("deep", seed=trial.seed)
    own = trial.setting(vote_rate=float(trial.variant))
    history, validation = train_on_clothes(own, model, tuning=True)
    return {
        "validation_accuracy": accuracy(model, validation),
        "typical_lengths": typical_lengths(model, validation.images),
        "seconds": history.seconds,
    }


MNIST, FASHION, MULTIMNIST = (
    Experiment(
        name=f"{task}-deep",
        question=f"How well do capsules on a batch-normalised trunk read {images}?",
        variants=(task,),
        seeds=(0,),  # each run takes over 20 minutes
        settings=SETTINGS,
        quick_settings=heads.QUICK,
        run=run,
        checkpoints={task: f"{task}-deep"},
    )
    for task, images in TASKS.items()
)
DENSE = replace(
    MNIST,
    name="deep-dense",
    question="How well does a dense head do on that trunk, trained as long?",
    variants=tuple(TASKS),
    settings=SETTINGS | {"learning_rate": DENSE_RATE},
    run=partial(run, name="deep-cnn"),
    checkpoints={},
)
UNIFORM = replace(
    MULTIMNIST,
    name="deep-uniform",
    question="Does routing still help with overlapping digits after long training?",
    run=partial(run, routing="uniform"),
    checkpoints={},
)
LONGER = replace(
    UNIFORM,
    name="deep-uniform-longer",
    question="Does it still help if the network with no routing gets as much time?",
    settings=SETTINGS | {"epochs": 32},  # routing makes an epoch nearly a third slower
)
TUNING = Experiment(
    name="deep-tuning",
    question="Which `vote_rate` keeps all of the deep model's primary types in use?",
    variants=("0.1", "0.01", "1"),
    seeds=(0,),
    settings={
        "epochs": 2,
        "batch_size": 128,
        "learning_rate": RATE,
        "muon": True,
        "shift": 0,
        "training_images": 60_000,
    },
    quick_settings={"epochs": 1, "training_images": 24},
    run=run_tuning,
)
