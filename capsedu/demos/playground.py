"""Draw, and watch a capsule network and a CNN read it."""

import re
from string import digits
from typing import Any

import traitlets
from torch import Tensor

from capsedu.datasets import shift, turn
from capsedu.demos.comparison import ComparisonDemo
from capsedu.demos.drawing import DrawingDemo
from capsedu.demos.handwriting import draw_strokes
from capsedu.demos.packing import CNNS
from capsedu.demos.paper import move_on_paper, on_paper, read_colour, stationery_for, write_colour
from capsedu.demos.values import number

PENS = (0.002, 0.2)  # the finest and the broadest, as in playground.js


class PlaygroundDemo(ComparisonDemo, DrawingDemo):
    """Everything that a network makes of a drawing or an example, beside a CNN's answer.

    The image is ``strokes`` or else ``example``. It is turned by ``degrees``, moved ``right`` and
    ``down``, given Gaussian ``noise`` of that standard deviation, and ``inverted``.

    A drawing is framed as the model's ``preprocessing`` frames an image file. ``"photo"`` keeps it
    as it was drawn: ``pen`` is the strokes' width, as a share of the pad's side, and ``ink`` and
    ``paper`` are colours such as ``"#1030a0"``. They start as in the images that ``capsedu train``
    gave the model or, for any other model, as in ``data``.

    It takes the arguments of :class:`~capsedu.demos.comparison.ComparisonDemo`.
    """

    script = "playground"
    iterations = traitlets.Int(3, min=1).tag(sync=True)
    right = traitlets.Int(0, min=-10, max=10).tag(sync=True)
    down = traitlets.Int(0, min=-10, max=10).tag(sync=True)
    pen = number(0.04, *PENS)
    ink = traitlets.Unicode("#ffffff").tag(sync=True)
    paper = traitlets.Unicode("#000000").tag(sync=True)

    @property
    def image(self) -> Tensor:
        """What the networks are looking at, as a batch of one."""

        def move(image: Tensor) -> Tensor:
            return shift(turn(image, self.degrees), self.right, self.down)

        return self._spoil(move_on_paper(super().image, read_colour(self.paper), move))

    def compute(self) -> dict[str, Any]:
        image, cnn = self.image, self.cnn
        shown: dict[str, Any] = {"image": image.flatten().tolist()}
        if isinstance(self._model, CNNS):
            return shown | {"lengths": self._model.scores(image)[0].tolist(), "cnn_scores": None}
        children, layers = self._route(image, self.iterations)
        *lower, last = ([step.couplings[0].tolist() for step in steps] for steps in layers)
        capsules = layers[-1][-1].outputs
        return shown | {
            "primary_lengths": children[0].norm(dim=-1).tolist(),
            **{f"couplings_in_layer_{n}": couplings for n, couplings in enumerate(lower)},
            "couplings": last,
            "lengths": self._lengths(capsules)[0].tolist(),
            "reconstruction": self._redraw(capsules),
            "cnn_scores": None if cnn is None else cnn.scores(image)[0].tolist(),
        }

    def _drawing(self) -> Tensor:
        channels, height, width = self._model.image_shape
        marks = draw_strokes(self.strokes, height, width, self._model.preprocessing, self.pen)
        colours = read_colour(self.paper), read_colour(self.ink)
        return on_paper(marks.expand(1, channels, -1, -1), *colours)

    def _start(self) -> dict[str, Any]:
        paper, ink, pen = stationery_for(self._model, self._images if self._own_examples else None)
        start: dict[str, Any] = {"paper": write_colour(paper), "ink": write_colour(ink)}
        start["pen"] = round(min(max(pen, PENS[0]), PENS[1]), 3)
        if not (self._own_examples or set(self._model.class_names) <= set(digits)):
            start["example"] = None  # the digits mean nothing to this model
        return start | {"iterations": self._iterations()}

    @traitlets.validate("ink", "paper")
    def _check_colour(self, proposal: Any) -> str:
        if not re.fullmatch("#[0-9a-fA-F]{6}", proposal.value):
            name = proposal.trait.name
            raise traitlets.TraitError(f"{name} must look like '#1030a0': got {proposal.value!r}")
        return proposal.value
