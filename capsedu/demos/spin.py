"""Draw a digit and spin it, in front of a network that has seen only upright ones."""

from typing import Any

import traitlets
from torch import Tensor

from capsedu.architectures.equivariant import EquivariantCapsNet
from capsedu.datasets import turn
from capsedu.demos.assets import FOLDER
from capsedu.demos.drawing import DrawingDemo
from capsedu.demos.packing import Source
from capsedu.demos.values import number


class SpinDemo(DrawingDemo):
    """Draw a digit and turn it, and an equivariant network reads its class and its angle.

    The digit is the ``strokes`` or else an ``example``, turned by ``degrees``.

    Args:
        model: A shipped name, the path of a checkpoint or a run, or a model: an
            ``EquivariantCapsNet``.
        state: Starting values for the demo's controls.
    """

    script = "spin"
    kinds = (EquivariantCapsNet,)
    degrees = number(50, -180, 180)

    def __init__(self, model: Source = "equivariant", **state: Any) -> None:
        super().__init__(model, **state)
        self._css: str = self._css + (FOLDER / "comparison.css").read_text("utf-8")

    @property
    def image(self) -> Tensor:
        """What the network is looking at, as a batch of one."""
        return turn(super().image, self.degrees)

    def compute(self) -> dict[str, Any]:
        image = self.image
        angle = self._model.angles(image).deg2rad()[0]
        lengths = self._model.scores(image)[0]
        return {
            "image": image.flatten().tolist(),
            "capsules": self._model(image)[0].tolist(),
            "lengths": lengths.tolist(),
            "needle": [float(lengths.max() * part) for part in (-angle.sin(), angle.cos())],
        }

    @traitlets.default("example")
    def _one_with_a_clear_top(self) -> int:
        return min(3, len(self._images) - 1)
