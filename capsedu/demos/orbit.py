"""Turn a digit, and follow the orbit of its capsule."""

from typing import Any

import torch
import traitlets

from capsedu.datasets import LabelledImages
from capsedu.demos.network import NetworkDemo
from capsedu.demos.packing import Source
from capsedu.demos.values import number
from capsedu.orbits import principal_plane

STEP = 10  # degrees between the points of the orbit, as in orbit.js


class OrbitDemo(NetworkDemo):
    """Turn an image, and follow the orbit of its capsule.

    The image is turned by ``degrees``, and the capsule is the longest when it is upright. Its orbit
    over a whole turn is drawn in its principal plane.

    It takes the arguments of :class:`~capsedu.demos.network.NetworkDemo`.
    """

    script = "orbit"
    degrees = number(40, 0, 360)

    def __init__(
        self, model: Source = "rotated", *, data: LabelledImages | None = None, **state: Any
    ) -> None:
        super().__init__(model, data=data, **state)

    def compute(self) -> dict[str, Any]:
        angles = [*range(0, 360, STEP), self.degrees]  # the orbit, then the slider
        turned = torch.cat([self._turn(self.image, angle) for angle in angles])
        capsules = self._route(turned)[1][-1][-1].outputs
        lengths = self._lengths(capsules)
        followed, longest = int(lengths[0].argmax()), lengths[-1:].argmax(dim=1)
        path = capsules[:, followed]
        plane = principal_plane(path[:-1])
        return {
            "followed": self._model.class_names[followed],
            "prediction": self._model.class_names[int(longest)],
            "reconstruction": self._redraw(capsules[-1:]),
            "lengths": lengths[:, followed].tolist(),
            "similarities": torch.cosine_similarity(path, path[:1]).tolist(),
            "points": plane.project(path).tolist(),
            "share": plane.share,
        }

    @traitlets.default("example")
    def _start_at_the_seven(self) -> int:
        return min(7, len(self._images) - 1)
