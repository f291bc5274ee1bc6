"""A trained network's couplings on a real digit, iteration by iteration."""

from typing import Any

import traitlets

from capsedu.demos.network import NetworkDemo
from capsedu.memory import routed_layers


class CouplingsDemo(NetworkDemo):
    """For each parent, a map of its couplings over the grid of children, and its length.

    It shows step ``iteration`` of ``iterations``, counted from 1, in the routed ``layer``, counted
    from 0. ``iterations`` starts at the model's own number. In the first layer, a square is the
    mean over the capsule types at one position, unless ``capsule_type`` picks one.

    It takes the arguments of :class:`~capsedu.demos.network.NetworkDemo`.
    """

    script = "couplings"
    iterations = traitlets.Int(3, min=1).tag(sync=True)
    iteration = traitlets.Int(1, min=1).tag(sync=True)
    layer = traitlets.Int(0, min=0).tag(sync=True)
    capsule_type = traitlets.Int(None, min=0, allow_none=True).tag(sync=True)

    def compute(self) -> dict[str, Any]:
        steps = self._route(self.image, self.iterations)[1][self.layer]
        step = steps[: self.iteration][-1]  # uniform routing has only one
        maps = step.couplings[0]
        if self.layer == 0:  # no later one has its children on a grid
            by_type = maps.unflatten(0, (self._model.grid[0], -1))
            maps = by_type.mean(0) if self.capsule_type is None else by_type[self.capsule_type]
        return {
            "lengths": self._lengths(step.outputs)[0].tolist(),
            "couplings": step.couplings[0].tolist(),
            "maps": maps.T.tolist(),
        }

    def _start(self) -> dict[str, Any]:
        return {"iterations": self._iterations(), "iteration": 1, "layer": 0, "capsule_type": None}

    @traitlets.validate("iteration", "layer", "capsule_type")
    def _check_range(self, proposal: Any) -> int | None:
        name = proposal.trait.name
        most = {
            "iteration": self.iterations,
            "layer": len(routed_layers(self._model)) - 1,
            "capsule_type": self._model.grid[0] - 1,
        }[name]
        if proposal.value is not None and proposal.value > most:
            raise traitlets.TraitError(f"{name} can be at most {most}, got {proposal.value}")
        return proposal.value

    @traitlets.observe("iterations")
    def _stay_within_iterations(self, _change: Any) -> None:
        self.iteration = min(self.iteration, self.iterations)
