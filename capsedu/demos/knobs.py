"""A rotation knob and a scale knob, beside the image that is really turned and scaled."""

import math
from typing import Any

import torch
import traitlets

from capsedu.datasets import LabelledImages, turn
from capsedu.datasets.factors import ANGLES, SCALES
from capsedu.demos.network import NetworkDemo
from capsedu.demos.packing import Source, unpack_model
from capsedu.demos.values import number
from capsedu.gains import fit_gains
from capsedu.knobs import KNOBS
from capsedu.models import CapsNet


class KnobsDemo(NetworkDemo):
    """Turn and resize a reconstruction, by moving two dimensions of its capsule.

    Dimensions 0 and 1 are moved to mean ``degrees`` and ``scale``.
    ``gains`` says how far dimension 0 moves for a degree, and dimension 1 for a unit of scale. They
    start as fitted to the demo's images, since a knob's sign and range are the model's own.

    Args:
        model: A shipped name, the path of a checkpoint or a run, or a model: a ``CapsNet`` with two
            knobs.
        data: Images to pick from, of which the first 20 replace the ten digits.
        state: Starting values for the demo's controls.
    """

    script = "knobs"
    kinds = (CapsNet,)
    degrees = number(30, *ANGLES)
    scale = number(1, *SCALES)
    gains = traitlets.List(traitlets.CFloat()).tag(sync=True, axes=1)

    def __init__(
        self, model: Source = "disentangled", *, data: LabelledImages | None = None, **state: Any
    ) -> None:
        super().__init__(model, data=data, **state)

    def compute(self) -> dict[str, Any]:
        real = turn(self.image, self.degrees, scale=self.scale)
        upright, read = self._model.encode(torch.cat([self.image, real])).split(1)
        longest = self._model.lengths(upright).argmax(dim=1)
        offsets = torch.zeros(upright.shape[2])
        offsets[0], offsets[1] = self.gains[0] * self.degrees, self.gains[1] * (self.scale - 1)
        return {
            "prediction": self._model.class_names[int(longest)],
            "real": real.flatten().tolist(),
            "drawn": self._model.decoder(upright + offsets, longest).flatten().tolist(),
            "offsets": offsets.tolist(),
            "changes": (read - upright)[0, int(longest)].tolist(),
            "lengths": self._model.lengths(torch.cat([upright, read]))[:, longest[0]].tolist(),
        }

    def _start(self) -> dict[str, Any]:
        gains = fit_gains(self._model, self._images).tolist()
        example = min(7, len(self._images) - 1)  # a seven shows a turn better than a zero does
        return {"gains": [round(gain, 6) for gain in gains], "example": example}

    def _load(self, checkpoint: bytes) -> None:
        if (knobs := unpack_model(checkpoint, self.kinds).knobs) < len(KNOBS):
            raise ValueError(f"model must have two knobs, as 'disentangled' has, but has {knobs}")
        super()._load(checkpoint)

    @traitlets.validate("gains")
    def _check_gains(self, proposal: Any) -> list[float]:
        gains = proposal.value
        if len(gains) != len(KNOBS) or not all(map(math.isfinite, gains)):
            raise traitlets.TraitError(f"gains must be two finite numbers, got {gains}")
        return gains
