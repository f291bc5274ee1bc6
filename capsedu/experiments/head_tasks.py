"""Chapter 17's heads on their one trunk, and the tasks that they learn."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from capsedu._support.seeds import seeded
from capsedu.architectures.deep import CHILD_DIM, DeepCapsNet, DeepCNN
from capsedu.datasets import LabelledImages, affine, load_fashion, load_mnist
from capsedu.experiments import multimnist, viewpoints
from capsedu.experiments.fashion import vary
from capsedu.experiments.fitting import fit, load_splits
from capsedu.experiments.runner import Trial
from capsedu.layers import to_capsules
from capsedu.losses import margin_loss
from capsedu.models import Classifier

WIDTH = 16  # half of ``deep``'s, so that a laptop can run the whole comparison
FEW = 300  # the training images of a task named ``few-…``, unless the setting ``count`` differs
FEW_BATCH = 100
IMAGES_SEEN = 30_000  # in place of the epochs, where there are few
SHAPES = {"pairs": multimnist.SHAPE, "placed": viewpoints.SHAPE}
TESTING = ["spoiled_images", "sigmas", "attacked_images", "epsilons", "steps"]
OTHERS = [*TESTING, "learning_rates", "rates", "first_rates", "images_seen", "count"]


class WithDropout(DeepCNN):
    """The dense head, with dropout before each of its two layers."""

    def __init__(self, share: float, **options: Any) -> None:
        super().__init__(**options)
        hidden, relu, last = self.head
        self.head = nn.Sequential(nn.Dropout(share), hidden, relu, nn.Dropout(share), last)


class WithMarginLoss(DeepCNN):
    """One step from the dense head: its ten scores are sigmoids, and it has the capsules' loss."""

    def own_objective(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """The loss and the scores."""
        scores = self(images).sigmoid()
        return margin_loss(scores, labels), scores


class WithoutChildren(DeepCapsNet):
    """One step from the uniform head: the trunk ends in ReLUs, and only the classes are vectors."""

    def primary_capsules(self, images: Tensor) -> Tensor:
        """With equal couplings, it makes no difference that these come in eights."""
        return to_capsules(self.convolve(images).relu(), CHILD_DIM)


HEADS: dict[str, Callable[..., Classifier]] = {
    "dense": DeepCNN,
    **{
        routing: partial(DeepCapsNet, routing=routing)
        for routing in ("uniform", "dynamic", "em", "attention", "self")
    },
    "margin": WithMarginLoss,
    "lengths": partial(WithoutChildren, routing="uniform"),
    "dropout=0.2": partial(WithDropout, 0.2),
    "dropout=0.5": partial(WithDropout, 0.5),
    "decay=0.1": DeepCNN,
    "decay=1": DeepCNN,
    "uniform+decay=0.1": partial(DeepCapsNet, routing="uniform"),
    "uniform+decay=1": partial(DeepCapsNet, routing="uniform"),
}


def build(head: str, seed: int, **options: Any) -> Classifier:
    """The trunk under one head. With one seed, every head gets the same first trunk."""
    with seeded(seed):
        return HEADS[head](width=WIDTH, **options)


def draw(data: LabelledImages, count: int, seed: int) -> LabelledImages:
    """Equally many images of each class. A seed's larger draws hold its smaller ones."""
    with seeded("few", seed):
        order = torch.randperm(len(data))
    classes = range(len(data.class_names))
    members = [order[data.labels[order] == k][: count // len(classes)] for k in classes]
    return data[torch.cat(members)]


def learn(
    trial: Trial, task: str, head: str, *, tuning: bool = False, layers: int = 1
) -> tuple[Classifier, LabelledImages, float]:
    """Train one head for one task. Return it, the images that it has not seen, and the seconds.

    The tasks are ``mnist``, ``fashion``, ``pairs``, ``placed``, ``few-mnist`` and ``few-fashion``.
    """
    model = build(head, trial.seed, image_shape=SHAPES.get(task, (1, 28, 28)), layers=layers)
    trial = trial.setting(weight_decay=float(head.partition("decay=")[2] or 0))
    if task == "pairs":
        history, unseen = multimnist.train_on_pairs(trial, model, OTHERS, tuning=tuning)
        return model, unseen, history.seconds

    clothes = task.endswith("fashion")
    training, unseen = load_splits(trial, load_fashion if clothes else load_mnist, tuning=tuning)
    if task.startswith("few-"):  # every draw gets as many steps
        training = draw(training, trial.settings.get("count", FEW), trial.seed)
        epochs = max(trial.settings["images_seen"] // len(training), 1)
        trial = trial.setting(epochs=epochs, batch_size=FEW_BATCH)
    if task == "placed":
        trial = trial.setting(shift=affine.REACH)
        history = viewpoints.train_upright(trial, model, training, others=OTHERS)
    elif clothes:
        history = fit(trial.setting(shift=0), model, training, augment=vary, others=OTHERS)
    else:
        history = fit(trial.setting(shift=2), model, training, others=OTHERS)
    return model, unseen, history.seconds
