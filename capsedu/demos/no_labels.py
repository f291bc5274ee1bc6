"""Watch stamps, and then wholes, being learned from pictures with no labels."""

import io
from base64 import b64encode
from typing import Any

import torch
import traitlets
from PIL import Image
from torch import Tensor

from capsedu.architectures.parse_net import pose_matrices, pose_numbers, read_tree
from capsedu.architectures.stamp_parser import MOMENTS, PIXEL, StampParser, read_parts
from capsedu.architectures.stamps import coverage
from capsedu.checkpoints import load_model
from capsedu.datasets.assemblies import CLUTTER, make_scenes, paint
from capsedu.demos.base import Demo
from capsedu.training.templates import route

MOST_PICTURES = 24


class NoLabelsDemo(Demo):
    """One ``picture``, its reconstruction and its tree, at one ``moment`` of a model's training.

    The stamps are learned in the moments 0 to 7, and the wholes in 8 to 15.

    Args:
        model: A trained ``StampParser``. By default, the shipped ``no-labels``.
        pictures: Up to 24 of ``paint``'s pictures to choose from. By default, six tumbled scenes.
        state: The first ``picture`` and ``moment``, counted from 0.
    """

    script = "no-labels"
    picture = traitlets.Int(0, min=0).tag(sync=True)
    moment = traitlets.Int(2 * MOMENTS - 1, min=0, max=2 * MOMENTS - 1).tag(sync=True)
    album: Any = traitlets.Dict().tag(sync=True)

    def __init__(
        self, model: StampParser | None = None, pictures: Tensor | None = None, **state: Any
    ) -> None:
        model = load_model("no-labels") if model is None else model
        if not isinstance(model, StampParser) or not model.early_wholes.any():
            raise ValueError("NoLabelsDemo shows only a StampParser that has been trained")
        pictures = _usual_pictures() if pictures is None else pictures
        model.check_input(pictures)
        if not 1 <= len(pictures) <= MOST_PICTURES:
            raise ValueError(f"give 1 to {MOST_PICTURES} pictures, got {len(pictures)}")
        self._pictures = len(pictures)
        found = torch.stack([read_parts(stamps, pictures) for stamps in model.early_stamps])
        album = {
            "pixel": PIXEL,
            "pictures": [_png(picture) for picture in pictures],
            "stamps": [[_png(_cut_free(stamp)) for stamp in kit] for kit in model.early_stamps],
            "areas": coverage(model.early_stamps).sum(dim=(2, 3, 4)).round().tolist(),
            "parts": [[_rows(parts) for parts in each] for each in found],
            "wholes": _short(pose_numbers(model.early_wholes)),
        }
        super().__init__(**{"album": album} | state)

    @traitlets.validate("picture")
    def _check_picture(self, proposal: Any) -> int:
        if proposal.value >= self._pictures:
            raise traitlets.TraitError(f"picture must be from 0 to {self._pictures - 1}")
        return int(proposal.value)

    def compute(self) -> dict[str, Any]:
        """Each whole's presence, and each part's owner. Both are empty until there are wholes."""
        if self.moment < MOMENTS:
            return {"presence": [], "owners": []}
        album = self.album
        wholes = pose_matrices(torch.tensor(album["wholes"][self.moment - MOMENTS]))
        rows = torch.tensor(album["parts"][-1][self.picture]).view(-1, 5)
        where = (rows[:, 0].long(), torch.arange(len(rows)))  # each part has a place of its own
        parts = torch.zeros(wholes.shape[1], len(rows) + 1, 3, 3)
        step = route(wholes, parts.index_put(where, pose_matrices(rows[:, 1:]))[None])
        return {"presence": step.presence[0].tolist(), "owners": read_tree(step)[0][where].tolist()}


def _usual_pictures() -> Tensor:
    """Six scenes, from one whose wholes lie well apart to one in which they overlap."""
    scenes = make_scenes(24, "tumbled", seed="demo")
    members = (scenes.owners >= 0) & (scenes.owners < CLUTTER)
    spreads = scenes.parts[members][:, :2, 2].view(24, -1, 2).var(dim=1).sum(dim=1)
    return paint(scenes.parts[spreads.argsort(descending=True)[::4]])


def _cut_free(stamp: Tensor) -> Tensor:
    """A stamp with a clear background in place of its black one."""
    return torch.cat([stamp / coverage(stamp).clamp(min=1e-3), coverage(stamp)])


def _png(image: Tensor) -> str:
    pixels = (255 * image.clamp(0, 1)).round().byte().permute(1, 2, 0).cpu().numpy()
    Image.fromarray(pixels).save(file := io.BytesIO(), "png")
    return f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"


def _short(numbers: Tensor) -> list[Any]:
    return numbers.double().round(decimals=3).tolist()


def _rows(parts: Tensor) -> list[list[float]]:
    """For each part: its type, then the cosine, sine, x and y of its pose."""
    there = parts[..., 2, 2].nonzero().tolist()
    return [[t, *_short(pose_numbers(parts[t, p]))] for t, p in there]
