"""Choosing each head's learning rate, on images that are held out of the training set."""

from dataclasses import replace
from typing import Any

from capsedu.evaluation import accuracy
from capsedu.experiments import multimnist, viewpoints
from capsedu.experiments.head_tasks import IMAGES_SEEN, learn
from capsedu.experiments.runner import Experiment, Trial

CANDIDATES = ("dense", "uniform", "dynamic", "em", "attention", "self")
FOUR = ("dense", "uniform", "dynamic", "attention")
BETWEEN = ("margin", "lengths")  # the steps from the dense head to the uniform one
REMEDIES = ("dropout=0.2", "dropout=0.5", "decay=0.1", "decay=1")  # for the dense head
FEW_TASKS = ("few-mnist", "few-fashion")
ENTRIES = {
    **dict.fromkeys(FEW_TASKS, (*FOUR, *BETWEEN, *REMEDIES)),
    "pairs": (*FOUR, *BETWEEN),
    "mnist": FOUR,
    "fashion": FOUR,
    "placed": FOUR,
}


def validate(trial: Trial, task: str, head: str, rate: float) -> tuple[float, float]:
    """The accuracy on held-out images of the kind that training shows, and the seconds."""
    own = replace(trial, folder=trial.folder / str(rate)).setting(learning_rate=rate)
    model, unseen, seconds = learn(own, task, head, tuning=True)
    if task == "pairs":
        return 1 - multimnist.take_test(model, unseen, rounds=2)["test_error"]["pairs"], seconds
    if task == "placed":  # not the affine digits, which are to come as a surprise
        unseen = viewpoints.make_test("placed", unseen)
    return accuracy(model, unseen), seconds


def run_routings(trial: Trial) -> dict[str, Any]:
    """Train one head on clothes at one rate."""
    head, rate = trial.variant.split(" at ")
    right, seconds = validate(trial, "fashion", head, float(rate))
    return {"validation_accuracy": right, "seconds": seconds}


def run_rates(trial: Trial) -> dict[str, Any]:
    """Try the first rates, then go further out for as long as the best is at an end."""
    task, head = trial.variant.split()
    rates, found = trial.settings["rates"], dict[float, float]()
    waiting, seconds = trial.settings["first_rates"], 0.0
    while waiting:
        for rate in waiting:
            found[rate], taken = validate(trial, task, head, rate)
            seconds += taken
        best = rates.index(max(found, key=lambda rate: found[rate]))
        waiting = [rate for rate in rates[max(best - 1, 0) : best + 2] if rate not in found]
    return {"rates": list(found), "validation_accuracy": list(found.values()), "seconds": seconds}


ROUTINGS = Experiment(
    name="heads-tuning",
    question="Which of the later routings reads clothes best on that trunk?",
    variants=tuple(f"{head} at {rate}" for head in CANDIDATES for rate in (0.003, 0.01, 0.03)),
    seeds=(0,),
    settings={"epochs": 1, "batch_size": 128, "muon": True, "shift": 0, "training_images": 60_000},
    quick_settings={"training_images": 24},
    run=run_routings,
)
RATES = Experiment(
    name="heads-rates",
    question="Which learning rate suits each head on each task?",
    variants=tuple(f"{task} {head}" for task, heads in ENTRIES.items() for head in heads),
    seeds=(0,),
    settings={
        **ROUTINGS.settings,
        "images_seen": IMAGES_SEEN,
        "rates": [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3],
        "first_rates": [0.01, 0.003, 0.03],  # a tie goes to the one that was tried first
    },
    quick_settings={
        "training_images": 24,
        "images_seen": 16,
        "rates": [0.01],
        "first_rates": [0.01],
    },
    run=run_rates,
)
DECAY = replace(
    RATES,
    name="heads-rates-decay",
    question="Which rate suits the uniform head, if it has weight decay too?",
    variants=tuple(f"{task} uniform+decay={x}" for task in FEW_TASKS for x in (0.1, 1)),
)
