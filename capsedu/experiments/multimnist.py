"""The shipped ``multimnist`` and its controls: naming both of two overlapping digits."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import torch

from capsedu._support.seeds import seeded
from capsedu.datasets import LabelledImages, pad
from capsedu.datasets.pairs import SIDE, make_pairs
from capsedu.evaluation import score_all
from capsedu.experiments.fitting import by_epoch, fit, load_splits
from capsedu.experiments.runner import Experiment, Trial
from capsedu.memory import count_weights
from capsedu.models import Classifier, build_model
from capsedu.overlaps import error_rates, name_two, pair_objective, shared_ink
from capsedu.training import History

SHAPE = (1, SIDE, SIDE)
ROUNDS = "pairs_per_test_image"  # a setting
CAPSNET = {"name": "course", "stride": 2, "channels": 128, "types": 16}
MODELS: dict[str, dict[str, Any]] = {
    "3-iterations": CAPSNET,
    "1-iteration": CAPSNET | {"iterations": 1},
    "cnn": {"name": "cnn"},
}
GROUPS = 5  # of equally many test pairs, from the least shared ink to the most


def take_test(model: Classifier, digits: LabelledImages, rounds: int) -> dict[str, Any]:
    """The errors on ``rounds`` pairs for each digit. Every model gets the same pairs."""
    parts = []
    for turn in range(rounds):
        with seeded("multimnist", turn):
            pairs = make_pairs(digits.images, digits.labels)
        answers = name_two(score_all(model, pairs.images), pairs.labels)
        parts.append((answers, pairs.labels, shared_ink(pairs.digits)))
    answers, labels, shared = (torch.cat(column) for column in zip(*parts, strict=True))
    by_shared_ink = [
        {"shared_ink": shared[group].mean().item(), **error_rates(answers[group], labels[group])}
        for group in shared.argsort(stable=True).chunk(GROUPS)
    ]
    return {"test_error": error_rates(answers, labels), "by_shared_ink": by_shared_ink}


def train_on_pairs(
    trial: Trial, model: Classifier, others: Collection[str], *, tuning: bool = False
) -> tuple[History, LabelledImages]:
    """``fit`` on pairs that are new at every step. The test's digits are returned too."""
    training, digits = load_splits(trial, tuning=tuning)
    centred = replace(training, images=pad(training.images, SIDE))
    model.answers = 2
    return fit(trial, model, centred, pair_objective, others=others), digits


def run(trial: Trial) -> dict[str, Any]:
    """Train one of the ``MODELS``, then take the test once."""
    model = build_model(image_shape=SHAPE, seed=trial.seed, **MODELS[trial.variant])
    history, digits = train_on_pairs(trial, model, others=[ROUNDS])
    return {
        **take_test(model, digits, trial.settings[ROUNDS]),
        "weights": count_weights(model),
        **by_epoch(history),
        "seconds": history.seconds,
    }


EXPERIMENT = Experiment(
    name="multimnist",
    question="Does routing help to tell two overlapping digits apart?",
    variants=tuple(MODELS),
    seeds=(0,),  # each run takes over 20 minutes
    settings={
        "epochs": 20,
        "batch_size": 128,
        "learning_rate": 2e-3,
        "vote_rate": 25,
        "muon": True,
        "shift": 0,  # making a pair moves each of its digits
        "training_images": 60_000,
        "test_images": 10_000,
        ROUNDS: 5,
    },
    quick_settings={"epochs": 1, "training_images": 32, "test_images": 16},
    run=run,
    checkpoints={"3-iterations": "multimnist"},
)
