"""What the experiments that train a model have in common."""

from collections.abc import Callable, Collection
from dataclasses import fields
from statistics import fmean
from typing import Any

from torch import nn

from capsedu._support.files import read_json, write_json
from capsedu.datasets import LabelledImages, load_mnist
from capsedu.datasets.batches import Data
from capsedu.datasets.splits import hold_out_the_end
from capsedu.evaluation import is_right, score_all
from capsedu.experiments.runner import Trial
from capsedu.models import Classifier
from capsedu.objectives import Objective, usual_objective
from capsedu.training import History, Settings, train

SIZES = ("training_images", "test_images")
EPOCH_LOG = "epochs.json"


def load_splits(
    trial: Trial, load: Callable[..., LabelledImages] = load_mnist, *, tuning: bool = False
) -> tuple[LabelledImages, LabelledImages]:
    """As many images as the settings ``training_images`` and ``test_images`` ask for.

    For ``tuning``, the end of the training set is held out and takes the test set's place.
    """
    training = load("train", limit=trial.settings["training_images"])
    if tuning:
        return hold_out_the_end(training)
    return training, load("test", limit=trial.settings["test_images"])


def fit(
    trial: Trial,
    model: nn.Module,
    data: Data,
    objective: Objective = usual_objective,
    on_epoch: Callable[[History], None] | None = None,
    *,
    augment: Callable[[Any], Any] | None = None,
    others: Collection[str] = (),
    **options: Any,
) -> History:
    """``train`` or resume in the trial's folder, with its seed and settings.

    Each setting must be one of ``Settings``, or be named in ``others``, so that a misspelt one is
    not passed over. The weights end rounded to float16, as they would ship.

    Args:
        trial: What ``run`` was given.
        model: As for ``train``.
        data: As for ``train``.
        objective: As for ``train``.
        on_epoch: As for ``train``.
        augment: As for ``train``.
        others: The names of your own settings. ``training_images`` and ``test_images`` need no
            mention.
        options: More for ``train``, such as ``validation``, ``metric`` or ``collate``.

    Returns:
        The ``History``.
    """
    known = [field.name for field in fields(Settings) if field.name != "seed"]
    if unknown := trial.settings.keys() - {*known, *SIZES, *others}:
        raise ValueError(
            f"unknown setting {min(unknown)!r}: training takes {', '.join(known)}. "
            f"If it is your own, pass others=[{min(unknown)!r}] to fit"
        )
    given = {name: value for name, value in trial.settings.items() if name in known}
    history = train(
        model,
        data,
        Settings(seed=trial.seed, **given),
        augment=augment,
        objective=objective,
        out=trial.folder,
        device=trial.device,
        on_epoch=on_epoch,
        **options,
    )
    for weight in model.state_dict().values():
        if weight.is_floating_point():
            weight.copy_(weight.half())
    return history


def log_epoch(trial: Trial, history: History, found: dict[str, float]) -> None:
    """Keep an epoch's scores, since a resumed trial cannot measure its earlier epochs again."""
    log, epoch = trial.folder / EPOCH_LOG, str(history.steps // history.steps_per_epoch)
    write_json(log, (read_json(log) if log.exists() else {}) | {epoch: found})


def logged_epochs(trial: Trial) -> dict[str, list[float]]:
    """Each score that ``log_epoch`` kept, epoch by epoch."""
    epochs = list(read_json(trial.folder / EPOCH_LOG).values())
    return {name: [found[name] for found in epochs] for name in epochs[0]}


def find_mistakes(model: Classifier, test: LabelledImages) -> dict[str, Any]:
    """The test accuracy, and the index of each image that the model gets wrong."""
    mistakes = (~is_right(score_all(model, test.images), test.labels)).nonzero()[:, 0].tolist()
    return {"test_accuracy": (len(test) - len(mistakes)) / len(test), "test_mistakes": mistakes}


def by_epoch(history: History) -> dict[str, list[float]]:
    """The mean loss and accuracy of each epoch's steps."""
    steps = history.steps_per_epoch
    return {
        name: [round(fmean(curve[i : i + steps]), 5) for i in range(0, len(curve), steps)]
        for name, curve in (
            ("training_loss", history.loss),
            ("training_accuracy", history.accuracy),
        )
    }
