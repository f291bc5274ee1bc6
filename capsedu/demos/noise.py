"""Spoil a digit, and see which network loses it first."""

from typing import Any

import traitlets
from torch import Tensor

from capsedu.datasets.corruptions import FLIPS, flip, lighten, threshold
from capsedu.demos.comparison import ComparisonDemo
from capsedu.demos.packing import CNNS
from capsedu.demos.values import number
from capsedu.losses import reconstruction_loss
from capsedu.models import Classifier


class NoiseDemo(ComparisonDemo):
    """Both networks' scores for a spoiled ``example``, and their answers for every example.

    In this order, the image is given a ``flip`` (``None``, ``"left-right"`` or ``"top-bottom"``),
    turned by ``degrees``, given a grey ``background`` and Gaussian ``noise`` (both from 0 to 1),
    ``inverted`` and ``thresholded``.

    It takes the arguments of :class:`~capsedu.demos.comparison.ComparisonDemo`.
    """

    script = "noise"
    noise = number(40 / 255, 0, 1)
    background = number(0, 0, 1)
    flip = traitlets.Enum(list(FLIPS), None, allow_none=True).tag(sync=True)
    thresholded = traitlets.Bool(False).tag(sync=True)

    @property
    def images(self) -> Tensor:
        """Every example, spoiled in the same way."""
        images = flip(self._images, self.flip) if self.flip else self._images
        images = self._spoil(lighten(self._turn(images, self.degrees), self.background))
        return threshold(images) if self.thresholded else images

    @property
    def image(self) -> Tensor:
        """What the networks are looking at, as a batch of one."""
        return self.images[[self.example]]

    def answers(self) -> dict[str, list[str]]:
        """The class that each network gives each of ``images``, or all that it claims."""
        return {
            "CNN" if isinstance(model, CNNS) else "CapsNet": [
                _answer(model, scores) for scores in model.scores(self.images)
            ]
            for model in (self._model, self.cnn)
            if model is not None
        }

    def compute(self) -> dict[str, Any]:
        image, clean, cnn = self.image, self._images[[self.example]], self.cnn
        drawn = self._model.reconstruct(image)
        shown = [image] if drawn is None else [image, drawn]
        return {
            "image": image.flatten().tolist(),
            "lengths": self._model.scores(image)[0].tolist(),
            "reconstruction": None if drawn is None else drawn.flatten().tolist(),
            "errors": [reconstruction_loss(x.double(), clean.double()).item() for x in shown],
            "cnn_scores": None if cnn is None else cnn.scores(image)[0].tolist(),
        }

    @traitlets.default("example")
    def _first_example(self) -> int:
        return min(3, len(self._images) - 1)


def _answer(model: Classifier, scores: Tensor) -> str:
    claimed = (scores > 0.5).nonzero()[:, 0] if model.answers is None else scores.argmax()[None]
    return " and ".join(model.class_names[int(k)] for k in claimed) or "nothing"
