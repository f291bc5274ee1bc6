"""Drag and turn two parts, and watch their votes meet."""

from numbers import Real
from typing import Any

import traitlets

from capsedu.datasets.scenes import CORNERS, RELATIONS, cast_votes, gap, place, pose
from capsedu.demos.base import Demo

LIMITS = (3, 3, 180)


class PosesDemo(Demo):
    """A ``triangle`` and a ``rectangle`` vote for a boat and a house.

    Each is ``[x, y, degrees]``. With ``together``, moving one on the page carries the other along.
    """

    script = "poses"
    triangle: Any = traitlets.List([1.0, 1.3, -50.0]).tag(sync=True, axes=1)
    rectangle: Any = traitlets.List([-0.5, -1.3, 10.0]).tag(sync=True, axes=1)
    together = traitlets.Bool(False).tag(sync=True)

    @traitlets.validate("triangle", "rectangle")
    def _check_part(self, proposal: Any) -> list[float]:
        if len(proposal.value) != len(LIMITS) or not all(
            isinstance(value, Real) and abs(float(value)) <= limit
            for value, limit in zip(proposal.value, LIMITS, strict=True)
        ):
            raise traitlets.TraitError(
                f"{proposal.trait.name} must be [x, y, degrees], with x and y from -3 to 3 "
                f"and degrees from -180 to 180, got {proposal.value!r}"
            )
        return [float(value) for value in proposal.value]

    def compute(self) -> dict[str, Any]:
        parts = {part: pose(*getattr(self, part)) for part in CORNERS}
        votes = {whole: cast_votes(whole, parts) for whole in RELATIONS}
        return {
            "corners": {part: place(CORNERS[part], parts[part]).tolist() for part in parts},
            "votes": {whole: [v.tolist() for v in votes[whole].values()] for whole in votes},
            "gaps": {whole: gap(*votes[whole].values()).item() for whole in votes},
        }
