"""Slide one digit over another, and see whether the network can take them apart."""

from typing import Any

import torch
import traitlets
from torch import Tensor

from capsedu.datasets import shift
from capsedu.datasets.pairs import REACH
from capsedu.demos.network import NetworkDemo
from capsedu.demos.packing import CAPSULES, CNNS, Source
from capsedu.demos.paper import on_paper
from capsedu.models import CapsNet
from capsedu.overlaps import draw_two
from capsedu.plots.overlaps import COLOURS

FURTHEST = 2 * REACH  # in training, the two digits move in opposite directions at most


class OverlapDemo(NetworkDemo):
    """Lay one digit over another, and see the reconstructions of the two longest capsules.

    The image numbered ``other`` lies ``right`` and ``down`` of ``example``, by up to 8 pixels. Each
    makes half the move. A model with no decoder names the two classes, and draws nothing.

    Args:
        model: A shipped name, the path of a checkpoint or a run, or a model: a ``CapsNet`` or a
            ``DeepCapsNet``, with dynamic or uniform routing, a ``CNN`` or a ``DeepCNN``.
        state: Starting values for the demo's controls.
    """

    script = "overlap"
    kinds = CAPSULES + CNNS
    other = traitlets.Int(0).tag(sync=True)
    right = traitlets.Int(4, min=-FURTHEST, max=FURTHEST).tag(sync=True)
    down = traitlets.Int(2, min=-FURTHEST, max=FURTHEST).tag(sync=True)
    colours = traitlets.List(default_value=COLOURS).tag(sync=True)  # a canvas cannot read the CSS

    def __init__(self, model: Source = "multimnist", **state: Any) -> None:
        super().__init__(model, **state)

    @property
    def image(self) -> Tensor:
        """What the network is looking at, as a batch of one."""
        move = torch.tensor([self.right, self.down])
        blank = on_paper(self._images[:1], self._stationery.paper, self._stationery.paper)
        first, second = (self._images[[n]] - blank for n in (self.example, self.other))
        marks = shift(first, *-(move // 2)) + shift(second, *(move - move // 2))
        return (blank + marks).clamp(0, 1)

    def compute(self) -> dict[str, Any]:
        lengths = self._model.scores(self.image)
        longest, drawings = lengths.topk(2).indices, None
        if isinstance(self._model, CapsNet):
            capsules = self._model.encode(self.image)
            drawings = draw_two(self._model, capsules, longest)[0].flatten(1).tolist()
        return {
            "image": self.image.flatten().tolist(),
            "lengths": lengths[0].tolist(),
            "longest": longest[0].tolist(),
            "drawings": drawings,
        }

    def _start(self) -> dict[str, Any]:
        if len(self._model.class_names) < 2:
            raise ValueError("the model must have at least two classes")
        last = len(self._images) - 1
        return {"example": min(3, last), "other": min(7, last)}

    @traitlets.validate("other")
    def _check_other(self, proposal: Any) -> int | None:
        return self._check_example(proposal)
