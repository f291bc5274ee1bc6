"""Any network's routing, layer by layer, and a check of its health."""

import math
import os
from collections.abc import Sequence
from typing import Any

import torch
import traitlets
from torch import Tensor, nn

from capsedu._support.files import PathLike
from capsedu._support.tensor_files import tensors_from_bytes
from capsedu.checkpoints import load_model
from capsedu.datasets import load_mnist
from capsedu.datasets.batches import Collate
from capsedu.demos.base import Demo
from capsedu.demos.inspector_packing import pack
from capsedu.inspection import Inspection

CHOICES = ("example", "layer", "iteration", "parent", "child")


class InspectorDemo(Demo):
    """Look inside any model that holds routed layers.

    Python runs the model, and the page only draws.
    One view follows an example from a parent down to the input. The other has each layer's health
    over all the examples, as ``inspect_model`` finds it. Assign ``model``, ``inputs`` or ``labels``
    and a live demo redraws, so ``on_epoch`` can show routing change as a network trains. The model
    is left as it was found.

    ``view`` is ``"example"`` or ``"health"``. ``example``, ``layer``, ``parent`` and ``child``
    count from 0, and ``iteration`` from 1. ``None`` picks the last layer and iteration, the most
    present parent, and the child that contributes most. Up to 16 examples can be picked. To keep
    the page under 5 MB, a large model gets fewer, and then only the votes that matter most.

    Args:
        model: A module, a shipped name or a checkpoint's path.
        inputs: A batch as the model takes it, or a data set. Without it, 100 MNIST test digits.
        labels: A class index, or a row of 0 and 1, for each example.
        class_names: A name for each class, if neither the data nor the model has them.
        vocabulary: If the inputs are the numbers of words, the word for each number.
        limit: The most examples to measure. Of more, it takes a random sample.
        collate: For a data set, what makes a batch of its items, as for ``train``.
        state: Starting values for ``view``, ``example`` and the rest.
    """

    script = "inspector"
    recording = traitlets.Bytes(read_only=True).tag(sync=True)
    view = traitlets.Enum(["example", "health"], "example").tag(sync=True)
    example = traitlets.Int(0, min=0).tag(sync=True)
    layer = traitlets.Int(None, min=0, allow_none=True).tag(sync=True)
    iteration = traitlets.Int(None, min=1, allow_none=True).tag(sync=True)
    parent = traitlets.Int(None, min=0, allow_none=True).tag(sync=True)
    child = traitlets.Int(None, min=0, allow_none=True).tag(sync=True)

    def __init__(
        self,
        model: nn.Module | PathLike = "mnist",
        inputs: Any = None,
        labels: Any = None,
        *,
        class_names: Sequence[str] | None = None,
        vocabulary: Sequence[str] | None = None,
        limit: int = 256,
        collate: Collate | None = None,
        **state: Any,
    ) -> None:
        self._options: dict[str, Any] = {"class_names": class_names, "vocabulary": vocabulary}
        self._options |= {"limit": limit, "collate": collate}
        recording = state.pop("recording", None)  # among the arguments if they are a ``state``
        self._look(model, load_mnist("test", limit=100) if inputs is None else inputs, labels)
        if recording:
            self._load(recording)
        super().__init__(**state)

    @property
    def model(self) -> Any:
        """The model on show. Assign it again after it has learned, or assign another."""
        return self._model

    @model.setter
    def model(self, model: nn.Module | PathLike) -> None:
        self._change(model, self._inputs, self._labels)

    @property
    def inputs(self) -> Any:
        """The examples. Assigning others drops the old ones' ``labels``."""
        return self._inputs

    @inputs.setter
    def inputs(self, inputs: Any) -> None:
        self._change(self._model, inputs, None)

    @property
    def labels(self) -> Any:
        """The examples' labels, if they were given apart from ``inputs``."""
        return self._labels

    @labels.setter
    def labels(self, labels: Any) -> None:
        self._change(self._model, self._inputs, labels)

    @property
    def inspection(self) -> Inspection:
        """The numbers of the health view."""
        return self._inspection

    def compute(self) -> dict[str, Any]:
        layer = self._layer()
        presence = self._tensor(layer, "presence")
        step = min(self.iteration or len(presence), len(presence)) - 1
        parent = self.parent
        if parent is None or parent >= presence.shape[1]:
            parent = int(presence[-1].nan_to_num().argmax())
        slots, parents = self._edges(layer)
        chosen = parents == parent
        found = {
            "presence": presence[step].tolist(),
            "parent": parent,
            "children": slots[chosen.any(dim=1)].tolist(),
            "couplings": self._tensor(layer, "couplings")[step][chosen].tolist(),
            "contributions": self._tensor(layer, "contributions")[step][chosen].tolist(),
        }
        weights: Tensor = (torch.arange(presence.shape[1]) == parent).float()
        below: int | None = layer
        while below is not None:  # each child passes its share on to the children that built it
            about = self._notes["layers"][below]
            slots, parents = self._edges(below)
            parts = self._tensor(below, "contributions")[step] * weights[parents]
            weights = torch.zeros(math.prod(about["childShape"])).index_add(0, slots, parts.sum(1))
            below, step = about["source"], -1
        return found | {"lowest": weights.tolist()}

    def _look(self, model: nn.Module | PathLike, inputs: Any, labels: Any) -> None:
        module = load_model(model) if isinstance(model, str | os.PathLike) else model
        self._inspection, recording = pack(module, inputs, labels, **self._options)
        self._model, self._inputs, self._labels = module, inputs, labels
        self._load(recording)

    def _load(self, recording: bytes) -> None:
        self._tensors, self._notes = tensors_from_bytes(recording, "recording")
        self.set_trait("recording", recording)

    def _change(self, model: nn.Module | PathLike, inputs: Any, labels: Any) -> None:
        with self.hold_sync():
            self._look(model, inputs, labels)
            for name in CHOICES:  # keep the reader's place, as far as it is still there
                if (getattr(self, name) or 0) > self._most(name):
                    setattr(self, name, self.trait_defaults(name))

    def _layer(self) -> int:
        return len(self._notes["layers"]) - 1 if self.layer is None else self.layer

    def _tensor(self, layer: int, name: str) -> Tensor:
        return self._tensors[f"{self.example}/{layer}/{name}"].float()

    def _edges(self, layer: int) -> tuple[Tensor, Tensor]:
        """Each slot's child, and the parent of each type that it votes for."""
        types, *grid = self._notes["layers"][layer]["parentShape"]
        windows, children = self._tensor(layer, "slots").long().T
        return children, torch.arange(types) * math.prod(grid) + windows[:, None]

    def _most(self, name: str) -> int:
        if name in ("example", "layer"):
            return len(self._notes[f"{name}s"]) - 1
        if name == "iteration":
            return len(self._tensor(self._layer(), "presence"))
        return math.prod(self._notes["layers"][self._layer()][f"{name}Shape"]) - 1

    @traitlets.validate(*CHOICES)
    def _check_range(self, proposal: Any) -> int | None:
        name = proposal.trait.name
        # What the later choices can be depends on the first two, so those are checked first.
        for checked in dict.fromkeys([*CHOICES[: min(CHOICES.index(name), 2)], name]):
            value = proposal.value if checked == name else getattr(self, checked)
            if value is not None and value > (most := self._most(checked)):
                raise traitlets.TraitError(f"{checked} can be at most {most}, got {value}")
        return proposal.value
