"""Adversarial attacks: small changes to an image, chosen by following a model's gradient."""

from collections.abc import Callable, Sequence

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from capsedu._support.checks import check_counts, check_images, check_labels
from capsedu.evaluation import evaluating, is_right, score_all
from capsedu.functional import Images
from capsedu.losses import multi_hot
from capsedu.models import Classifier
from capsedu.objectives import class_loss
from capsedu.outputs import presence_in

# What an attack makes larger: one number for a model, its images and their labels.
Harm = Callable[[Classifier, Images, Tensor], Tensor]

BATCH = 128  # images whose gradients are found together


def log_odds(lengths: Tensor) -> Tensor:
    """log(length / (1 - length)), kept finite where a length rounds to 0 or 1."""
    return lengths.clamp(1e-7, 1 - torch.finfo(lengths.dtype).eps).logit()


def raw_scores(model: Classifier, images: Images) -> Float[Tensor, "batch classes"]:
    """The scores with the last squash or softmax undone, so that they do not saturate."""
    output = model(images)
    lengths = presence_in(output)  # None for a CNN, whose output is already raw
    return output if lengths is None else log_odds(lengths)


def rival_lead(model: Classifier, images: Images, labels: Tensor) -> Tensor:
    """How far the best wrong class is ahead of the right one, summed over the images."""
    raw = raw_scores(model, images)
    right = multi_hot(labels, like=raw).bool()
    return raw.masked_fill(right, -torch.inf).amax(dim=1).sum() - raw[right].sum()


def training_loss(model: Classifier, images: Images, labels: Tensor) -> Tensor:
    """The margin loss or cross-entropy, summed over the images. It makes a poor attack."""
    return len(images) * class_loss(model(images), labels)


def pixel_gradient(
    model: Classifier, images: Images, labels: Tensor, harm: Harm = rival_lead
) -> Images:
    """The gradient of ``harm`` with respect to each pixel. The model is left as it was."""
    check_images(images, model.image_shape)
    check_labels(labels, len(images), len(model.class_names))
    if labels.ndim != 1:
        raise ValueError("an attack needs one class index for each image, not multi-hot rows")
    gradient, device = torch.zeros_like(images), next(model.parameters()).device
    with evaluating(model), torch.enable_grad():
        for start in range(0, len(images), BATCH):
            rows = slice(start, start + BATCH)
            batch = images[rows].detach().to(device).requires_grad_()
            done = harm(model, batch, labels[rows].to(device))
            (gradient[rows],) = torch.autograd.grad(done, batch)
    return gradient


def fgsm(
    model: Classifier, images: Images, labels: Tensor, epsilon: float, *, harm: Harm = rival_lead
) -> Images:
    """The fast gradient sign method (Goodfellow et al., 2015): one step of ``epsilon``."""
    low, high = _limits(model, images, epsilon)
    return (images + epsilon * pixel_gradient(model, images, labels, harm).sign()).clamp(low, high)


def pgd(
    model: Classifier,
    images: Images,
    labels: Tensor,
    epsilon: float,
    *,
    steps: int = 40,
    harm: Harm = rival_lead,
) -> Images:
    """Projected gradient descent (Madry et al., 2018): small steps from a random start."""
    check_counts(steps=steps)
    low, high = _limits(model, images, epsilon)
    stride = 2.5 * epsilon / steps  # enough to cross the whole range, with some to spare
    attacked = (images + epsilon * (2 * torch.rand_like(images) - 1)).clamp(low, high)
    for _ in range(steps):
        direction = pixel_gradient(model, attacked, labels, harm).sign()
        attacked = (attacked + stride * direction).clamp(low, high)
    return attacked


def survivors(
    model: Classifier, images: Images, labels: Tensor, epsilons: Sequence[float], steps: int = 40
) -> Bool[Tensor, "epsilon batch"]:
    """Which images are still read rightly after PGD at each epsilon, from the smallest up.

    A change that fits a small epsilon fits a larger one, so a fallen image stays fallen.
    """
    standing, found = is_right(score_all(model, images), labels.cpu()), []
    for epsilon in sorted(epsilons):
        if epsilon and standing.any():
            rows = standing.nonzero()[:, 0]
            attacked = pgd(model, images[rows], labels[rows], epsilon, steps=steps)
            standing[rows] = is_right(score_all(model, attacked), labels[rows].cpu())
        found.append(standing.clone())
    return torch.stack(found)


def _limits(model: Classifier, images: Images, epsilon: float) -> tuple[Images, Images]:
    """The darkest and the lightest that each pixel may become."""
    check_images(images, model.image_shape)
    if not 0 <= epsilon <= 1:
        raise ValueError(f"epsilon must be from 0 to 1, got {epsilon}: divide grey levels by 255")
    return (images - epsilon).clamp(min=0), (images + epsilon).clamp(max=1)
