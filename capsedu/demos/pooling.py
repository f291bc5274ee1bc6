"""Drag the parts of a face and see what is left of them after pooling."""

from typing import Any

import traitlets
from torch.nn.functional import max_pool2d

from capsedu.datasets.faces import FACE, check_layout, detect_parts, draw_face
from capsedu.demos.base import Demo

WINDOWS = (32, 16, 8, 4)


class PoolingDemo(Demo):
    """Move the parts of a face, and see what max pooling keeps of their places.

    Three part detectors are pooled over squares of side ``window``. ``places`` holds the
    ``[column, row]`` of the two eyes, the nose and the mouth.
    """

    script = "pooling"
    places: Any = traitlets.List([list(place) for place in FACE]).tag(sync=True, axes=2)
    window = traitlets.Int(32).tag(sync=True)

    @traitlets.validate("places")
    def _check_places(self, proposal: Any) -> list[list[int]]:
        try:
            check_layout(proposal.value)
        except ValueError as error:
            raise traitlets.TraitError(str(error)) from error
        return [list(place) for place in proposal.value]

    @traitlets.validate("window")
    def _check_window(self, proposal: Any) -> int:
        if proposal.value not in WINDOWS:
            raise traitlets.TraitError(f"window must be one of {WINDOWS}, got {proposal.value}")
        return proposal.value

    def compute(self) -> dict[str, Any]:
        pooled, of_face = (
            max_pool2d(detect_parts(draw_face(places)), self.window)[0]
            for places in (self.places, FACE)
        )
        return {"pooled": pooled.tolist(), "changed": int(((pooled - of_face).abs() > 1e-3).sum())}
