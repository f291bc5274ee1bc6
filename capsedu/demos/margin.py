"""Set ten lengths, the margins and the weight, and see the margin loss and its gradient."""

from typing import Any

import torch
import traitlets

from capsedu.demos.base import Demo
from capsedu.demos.values import number
from capsedu.losses import margin_loss

CLASSES = 10


class MarginDemo(Demo):
    """Drag the lengths of ten capsules, and see what each adds to the margin loss.

    It has the ``lengths``, the classes that are ``present``, and the options of ``margin_loss``.
    """

    script = "margin"
    lengths = traitlets.List(
        number(0, 0, 1),
        [0.05, 0.08, 0.3, 0.5, 0.04, 0.6, 0.06, 0.03, 0.4, 0.07],
        minlen=CLASSES,
        maxlen=CLASSES,
    ).tag(sync=True, axes=1)
    present = traitlets.List(traitlets.Int(min=0, max=CLASSES - 1), [5]).tag(sync=True, axes=1)
    upper = number(0.9, 0.5, 1)
    lower = number(0.1, 0, 0.5)
    absent_weight = number(0.5, 0, 1)

    @traitlets.validate("present")
    def _check_present(self, proposal: Any) -> list[int]:
        present = proposal.value
        if len(set(present)) < len(present):  # a one-hot row would be read as classes 0 and 1
            raise traitlets.TraitError(f"present must list classes, each once, got {present}")
        return present

    def compute(self) -> dict[str, Any]:
        lengths = torch.tensor([self.lengths], requires_grad=True)
        targets = torch.tensor([[label in self.present for label in range(CLASSES)]])
        options = {"upper": self.upper, "lower": self.lower, "absent_weight": self.absent_weight}
        with torch.enable_grad():
            loss = margin_loss(lengths, targets, **options)
        (gradient,) = torch.autograd.grad(loss, lengths)
        terms = [margin_loss(lengths[:, [k]], targets[:, [k]], **options) for k in range(CLASSES)]
        return {
            "loss": loss.item(),
            "terms": [term.item() for term in terms],
            "gradient": gradient[0].tolist(),
        }
