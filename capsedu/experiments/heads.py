"""One trunk under four heads: on four tasks, with few images and with more layers."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

from capsedu.attacks import survivors
from capsedu.datasets import LabelledImages
from capsedu.evaluation import accuracy
from capsedu.experiments import multimnist, viewpoints
from capsedu.experiments.head_tasks import FEW_BATCH, IMAGES_SEEN, learn
from capsedu.experiments.heads_tuning import FOUR
from capsedu.experiments.noise import under_noise
from capsedu.experiments.runner import Experiment, Trial
from capsedu.models import Classifier

# The best rate of each head for each task, in ``heads-rates``.
RATES = {
    "mnist": {"dense": 0.003, "uniform": 0.01, "dynamic": 0.01, "attention": 0.03},
    "fashion": {"dense": 0.01, "uniform": 0.03, "dynamic": 0.01, "attention": 0.01},
    "pairs": {"dense": 0.01, "uniform": 0.1, "dynamic": 0.03, "attention": 0.1},
    "placed": {"dense": 0.01, "uniform": 0.03, "dynamic": 0.03, "attention": 0.03},
    "few-mnist": {"dense": 0.001, "uniform": 0.003, "dynamic": 0.01, "attention": 0.003},
    "few-fashion": {"dense": 0.01, "uniform": 0.1, "dynamic": 0.003, "attention": 0.03},
}
# Likewise for the controls, with the better amount of dropout or decay.
CONTROL_RATES = {
    "pairs": {"margin": 0.01, "lengths": 0.03},
    "few-mnist": {
        "margin": 0.003,
        "lengths": 0.003,
        "dropout=0.2": 0.03,
        "decay=1": 0.003,
        "uniform+decay=1": 0.003,
    },
    "few-fashion": {
        "margin": 0.001,
        "lengths": 0.003,
        "dropout=0.5": 0.01,
        "decay=1": 0.01,
        "uniform+decay=0.1": 0.01,
    },
}
COUNTS = (100, 300, 1_000, 3_000, 10_000)  # of training images
PLENTY = 3_000  # from this many, a head takes the rate that suits the whole training set
LAYERS = (2, 4)  # ``heads`` has one


def harm(trial: Trial, model: Classifier, test: LabelledImages) -> dict[str, Any]:
    """The accuracy on noisy, greyed and attacked digits."""
    attacked = test[: trial.settings["attacked_images"]]
    epsilons = [level / 255 for level in trial.settings["epsilons"]]
    standing = survivors(model, attacked.images, attacked.labels, epsilons, trial.settings["steps"])
    return {
        **under_noise(model, test[: trial.settings["spoiled_images"]], trial.settings["sigmas"]),
        "pgd": standing.double().mean(dim=1).tolist(),
    }


def contest(trial: Trial, task: str, head: str, layers: int = 1) -> dict[str, Any]:
    """Train one head for one task, then take that task's tests once."""
    rates = trial.settings["learning_rates"]  # a variant's own, or else its head's
    own = trial.setting(learning_rate=rates.get(trial.variant) or rates[head])
    model, test, seconds = learn(own, task, head, layers=layers)
    found: dict[str, Any]
    if task == "pairs":
        found = {"test_error": multimnist.take_test(model, test, rounds=1)["test_error"]}
    elif task == "placed":
        found = {"accuracy": viewpoints.take_tests(model, test, viewpoints.WATCHED)}
    else:
        found = {"test_accuracy": accuracy(model, test)}
    if task == "mnist":
        found |= harm(trial, model, test)
    return found | {"seconds": seconds}


def run(trial: Trial) -> dict[str, Any]:
    """A variant names a task and a head. Other programs do not add to ``cpu_seconds``."""
    task, head = trial.variant.split()
    started = time.process_time()
    return contest(trial, task, head) | {"cpu_seconds": round(time.process_time() - started, 1)}


def run_data(trial: Trial, task: str = "few-mnist") -> dict[str, Any]:
    """A variant names a head and a number of training images."""
    head, count = trial.variant.split()
    return contest(trial.setting(count=int(count)), task, head)


def run_depth(trial: Trial) -> dict[str, Any]:
    """A variant names a head and a number of layers."""
    head, layers = trial.variant.split()
    return contest(trial, "fashion", head, int(layers))


def by_variant(rates: dict[str, dict[str, float]], *tasks: str) -> dict[str, float]:
    """These tasks' rates, under the names of their variants."""
    return {f"{task} {head}": rate for task in tasks for head, rate in rates[task].items()}


def by_count(images: str) -> dict[str, float]:
    """Each head's rate for few of these images, and the variants' own where there are plenty."""
    plenty = [count for count in COUNTS if count >= PLENTY]
    own = {f"{head} {count}": RATES[images][head] for count in plenty for head in FOUR}
    return RATES[f"few-{images}"] | own


TASKS = ("mnist", "fashion", "pairs", "placed")
SCHEDULE = {
    "epochs": 2,
    "batch_size": 128,
    "learning_rates": RATES["fashion"],
    "muon": True,
    "shift": 0,  # unless the task sets it
    "training_images": 60_000,
    "test_images": 10_000,
}
QUICK = {"epochs": 1, "training_images": 16, "test_images": 16}

EXPERIMENT = Experiment(
    name="heads",
    question="On one trunk, what do vectors and routing add to a dense head?",
    variants=tuple(by_variant(RATES, *TASKS)),
    settings={
        **SCHEDULE,
        "learning_rates": RATES["fashion"] | by_variant(RATES, "mnist", "pairs", "placed"),
        "spoiled_images": 2_000,
        "sigmas": [0, 20, 30, 50, 75, 100],
        "attacked_images": 500,
        "epsilons": [10, 20, 35],
        "steps": 40,
    },
    quick_settings={**QUICK, "sigmas": [50], "attacked_images": 4, "epsilons": [20], "steps": 2},
    run=run,
)
LONGER = Experiment(
    name="heads-longer",
    question="Does routing still lead on pairs if the heads without it get as much time?",
    variants=("pairs dense", "pairs uniform"),
    settings=SCHEDULE | {"epochs": 3, "learning_rates": by_variant(RATES, "pairs")},
    quick_settings=QUICK,
    run=run,
)
CONTROLS = Experiment(
    name="heads-controls",
    question="Is the uniform head's lead owed to its loss, its vectors, or the lack of dropout?",
    variants=tuple(by_variant(CONTROL_RATES, *CONTROL_RATES)),
    settings={
        **SCHEDULE,
        "learning_rates": by_variant(CONTROL_RATES, *CONTROL_RATES),
        "images_seen": IMAGES_SEEN,
    },
    quick_settings=QUICK | {"images_seen": 16},
    run=run,
)
DATA = Experiment(
    name="heads-data",
    question="Do capsules need fewer training digits?",
    variants=tuple(f"{head} {count}" for count in COUNTS for head in FOUR),
    settings={
        "images_seen": IMAGES_SEEN,
        "batch_size": FEW_BATCH,
        "learning_rates": by_count("mnist"),
        "muon": True,
        "training_images": 60_000,  # to draw from
        "test_images": 10_000,
    },
    quick_settings={"images_seen": 16, "training_images": 16, "test_images": 16},
    run=run_data,
)
DATA_FASHION = replace(
    DATA,
    name="heads-data-fashion",
    question="Do capsules need fewer pictures of clothes?",
    settings={**DATA.settings, "learning_rates": by_count("fashion")},
    run=partial(run_data, task="few-fashion"),
)
DEPTH = Experiment(
    name="heads-depth",
    question="Do more routed layers help?",
    variants=tuple(f"{head} {layers}" for layers in LAYERS for head in FOUR),
    settings=SCHEDULE,
    quick_settings=QUICK,
    run=run_depth,
)
