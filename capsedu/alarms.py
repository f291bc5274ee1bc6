"""Noticing an attack by how badly a network redraws its image, and the attack that knows of it."""

from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

from capsedu.attacks import Harm, log_odds
from capsedu.evaluation import in_batches
from capsedu.functional import Images
from capsedu.losses import multi_hot
from capsedu.models import CapsNet

FALSE_ALARMS = 0.05  # the share of clean images that may set the alarm off


def read(model: Any, images: Images) -> tuple[Float[Tensor, "batch classes"], Tensor]:
    """The raw scores of a CapsNet or a ``DrawingCNN``, and what its decoder draws from."""
    if not isinstance(model, CapsNet):
        return model.classify_and_describe(images)
    capsules = model.encode(images)
    return log_odds(model.lengths(capsules)), capsules


def answers_and_misfits(model: Any, images: Images) -> list[Tensor]:
    """Each image's answer, and the squared error of the drawing that is made from that answer."""

    def judge(batch: Images) -> list[Tensor]:
        raw, described = read(model, batch)
        answers = raw.argmax(dim=1)
        return [answers, (model.decoder(described, answers) - batch).square().sum(dim=(1, 2, 3))]

    return list(in_batches(model, judge, images))


def alarm_level(model: Any, clean: Images) -> float:
    """The misfit above which the alarm rings."""
    return answers_and_misfits(model, clean)[1].quantile(1 - FALSE_ALARMS).item()


def stealthy(care: float) -> Harm:
    """For ``pgd``: put a wrong class just ahead, and make the image look like its drawing."""

    def harm(model: Any, images: Images, labels: Tensor) -> Tensor:
        raw, described = read(model, images)
        right = multi_hot(labels, like=raw).bool()
        rival = raw.masked_fill(right, -torch.inf).max(dim=1)
        lead = (rival.values - raw[right]).clamp(max=0.5)  # a longer lead is no use
        misfit = (model.decoder(described, rival.indices) - images).square()
        return lead.sum() - care * misfit.sum()

    return harm
