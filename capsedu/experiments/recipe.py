"""What ``capsedu train`` should do by default, and whether chapter 23's advice holds for it.

Both experiments type the commands that a reader would, so they measure the command itself.
"""

import io
import json
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from capsedu._support.seeds import seeded
from capsedu.cli import main
from capsedu.datasets import LabelledImages, load_mnist
from capsedu.datasets.tasks import TASKS
from capsedu.experiments.runner import Experiment, Trial

# These take every task.
CANDIDATES = {
    "deep at 0.03": "--model deep --learning-rate 0.03",
    "deep at 0.01": "--model deep --learning-rate 0.01",
    "course with Adam": "--model course --no-muon --learning-rate 0.003",
}
# These take only dark marks on light paper, where a poor recipe ends at chance.
OTHERS = {
    "deep em": "--routing em",
    "deep-cnn": "--model deep-cnn",
    "course": "--model course",
    "cnn": "--model cnn",
}
ADVICE = {
    "uniform": "--routing uniform",
    "dynamic": "",
    "dense": "--model deep-cnn",
    "dense-decay": "--model deep-cnn --weight-decay 1",
}


def train_and_evaluate(
    trial: Trial, flags: str, training: LabelledImages, unseen: LabelledImages
) -> float:
    """The accuracy of ``capsedu train DATA FLAGS``, as ``capsedu evaluate`` reports it."""
    with TemporaryDirectory() as scratch:
        data, run, picture = (str(Path(scratch, name)) for name in ("data.npz", "run", "a.png"))
        np.savez(
            data,
            x_train=training.images,
            y_train=training.labels,
            x_test=unseen.images,
            y_test=unseen.labels,
        )
        flags += f" --seed {trial.seed} {trial.settings['flags']}"
        _command("train", data, "--out", run, f"--device={trial.device}", *flags.split())
        report = _command(
            "evaluate", run, data, "--json", "--picture", picture, f"--device={trial.device}"
        )
    return float(json.loads(report)["accuracy"])


def _command(*arguments: str) -> str:
    with redirect_stdout(io.StringIO()) as printed:
        status = main(arguments)
    if status:
        raise KeyboardInterrupt if status == 130 else ValueError(f"capsedu {arguments[0]} failed")
    return printed.getvalue()


def try_recipe(trial: Trial) -> dict[str, Any]:
    """Score one recipe on each task, on further training images: no test set is touched."""
    settings, found = trial.settings, {}
    for task, count in settings["training_images"].items():
        if trial.variant in CANDIDATES or task == "paper":
            with seeded(task, trial.seed):
                data = TASKS[task](count + settings["validation_images"])
                data = data[torch.randperm(len(data))]
            flags = (CANDIDATES | OTHERS)[trial.variant]
            found[task] = train_and_evaluate(trial, flags, data[:count], data[count:])
    return found


def try_advice(trial: Trial) -> dict[str, Any]:
    """Score one command on MNIST's test set, after few training digits and after plenty."""
    digits, test = load_mnist(), load_mnist("test", limit=trial.settings["test_images"])
    order = torch.randperm(len(digits))
    return {
        f"{count} images": train_and_evaluate(
            trial, ADVICE[trial.variant], digits[order[:count]], test
        )
        for count in trial.settings["training_images"]
    }


RECIPE = Experiment(
    name="recipe",
    question="Which model and rate should `capsedu train` choose for data of your own?",
    variants=(*CANDIDATES, *OTHERS),
    seeds=(0,),  # as in the other searches for a rate
    settings={
        "training_images": {
            "digits": 100,
            "clothes": 1_000,
            "paper": 300,
            "colour": 1_000,
            "numbers": 1_200,
        },
        "validation_images": 1_000,
        "flags": "",
    },
    quick_settings={
        "training_images": {"paper": 40},
        "validation_images": 2,
        "flags": "--epochs 1",
    },
    run=try_recipe,
)

TRIED_ADVICE = Experiment(
    name="advice",
    question="Do the commands in chapter 23's advice do what it says?",
    variants=tuple(ADVICE),
    settings={"training_images": [100, 1_000, 5_000], "test_images": 10_000, "flags": ""},
    quick_settings={"training_images": [100], "test_images": 2, "flags": "--epochs 1"},
    run=try_advice,
)
