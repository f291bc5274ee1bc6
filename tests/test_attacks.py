import pytest
import torch
from torch import nn

from capsedu import alarms, attacks, load_model, predict_votes, route
from capsedu.attacks import fgsm, pgd, pixel_gradient, raw_scores, rival_lead, training_loss
from capsedu.datasets import load_mnist
from capsedu.evaluation import is_right, score_all
from capsedu.models import Classifier
from tests.tiny import tiny_data, tiny_model


class Linear(Classifier):
    def __init__(self):
        super().__init__((1, 4, 4), 2, smallest=1)
        self.layer = nn.Linear(16, 2)

    def forward(self, images):
        return self.layer(images.flatten(1))


@pytest.mark.parametrize("attack", [fgsm, pgd])
def test_on_a_linear_model_an_attack_finds_the_worst_corner(attack):
    model, images, labels = Linear(), torch.rand(6, 1, 4, 4), torch.arange(6) % 2
    weight = model.layer.weight.detach()
    uphill = (weight[1 - labels] - weight[labels]).sign().view_as(images)
    worst = (images + 0.2 * uphill).clamp(0, 1)
    torch.testing.assert_close(attack(model, images, labels, 0.2), worst)


@pytest.mark.parametrize("name", ["course", "cnn"])
@pytest.mark.parametrize("attack", [fgsm, lambda *given: pgd(*given, steps=3)])
def test_an_attack_keeps_to_its_limits_and_changes_nothing_else(name, attack):
    model, data = tiny_model(name).train(), tiny_data(6)
    before = data.images.clone()
    with torch.no_grad():
        attacked = attack(model, data.images, data.labels, 0.1)
    assert (attacked - before).abs().max() == pytest.approx(0.1, abs=1e-6)
    assert 0 <= attacked.min() <= attacked.max() <= 1
    assert data.images.equal(before)
    assert model.training
    assert all(weight.grad is None for weight in model.parameters())
    assert attack(model, data.images, data.labels, 0).equal(before)
    assert len(attack(model, data.images[:0], data.labels[:0], 0.1)) == 0


def test_a_capsules_raw_score_is_the_log_of_its_squared_total():
    model, images = tiny_model(), tiny_data(4).images
    totals = route(predict_votes(model.primary_capsules(images), model.routed.weight)).totals
    torch.testing.assert_close(raw_scores(model, images), totals.square().sum(dim=-1).log())


@pytest.mark.parametrize("name", ["course", "cnn"])
@pytest.mark.parametrize("harm", [rival_lead, training_loss])
def test_an_images_gradient_does_not_depend_on_its_batch(name, harm, monkeypatch):
    model, data = tiny_model(name), tiny_data(7)
    whole = pixel_gradient(model, data.images, data.labels, harm)
    monkeypatch.setattr(attacks, "BATCH", 3)
    pieces = pixel_gradient(model, data.images, data.labels, harm)
    assert whole.any()
    torch.testing.assert_close(pieces, whole, rtol=1e-3, atol=1e-7)


def test_the_margin_loss_masks_gradients_that_the_lead_does_not():
    model, data = load_model("mnist"), load_mnist("test", limit=20)

    def silent(harm):
        return (~pixel_gradient(model, data.images, data.labels, harm).flatten(1).any(dim=1)).sum()

    assert silent(training_loss) >= 8
    assert silent(rival_lead) == 0


@pytest.mark.parametrize("name", ["mnist", "mnist-cnn"])
def test_a_large_epsilon_leaves_a_shipped_model_nothing(name):
    model, data = load_model(name), load_mnist("test", limit=8)
    attacked = pgd(model, data.images, data.labels, 0.3, steps=10)
    assert is_right(score_all(model, data.images), data.labels).all()
    assert not is_right(score_all(model, attacked), data.labels).any()


def test_bad_input_is_refused():
    model, data = tiny_model(), tiny_data(3)
    for call, message in [
        (lambda: fgsm(model, data.images, data.labels, 8), "divide grey levels by 255"),
        (lambda: pgd(model, data.images, data.labels, 0.1, steps=0), "steps must be"),
        (lambda: pgd(model, 255 * data.images, data.labels, 0.1), r"values in \[0, 1\]"),
        (lambda: fgsm(model, data.images, data.labels[:2], 0.1), "labels must be"),
        (lambda: fgsm(model, data.images, torch.eye(3), 0.1), "not multi-hot"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_an_image_survives_just_as_long_as_its_margin_allows():
    model, images = Linear(), torch.full((40, 1, 4, 4), 0.5) + 0.2 * torch.rand(40, 1, 4, 4)
    with torch.no_grad():
        slope = model.layer.weight[0] - model.layer.weight[1]
        model.layer.bias[0] -= model(images).diff().neg().median() - 0.05
        lead = model(images).diff().neg()[:, 0]
    epsilons = torch.tensor([0, 0.01, 0.02, 0.05])
    expected = lead > epsilons[:, None] * slope.abs().sum()
    assert len(expected.sum(dim=1).unique()) == 4
    labels = torch.zeros(40, dtype=torch.long)
    assert attacks.survivors(model, images, labels, epsilons.tolist()).equal(expected)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_a_length_that_rounds_to_one_has_a_finite_raw_score(dtype):
    model, images = tiny_model("course").to(dtype), tiny_data(4).images.to(dtype)
    model.routed.weight.data *= 300
    assert model.scores(images).max().item() == pytest.approx(1, abs=1e-3)
    assert raw_scores(model, images).isfinite().all()
    assert alarms.read(model, images)[0].isfinite().all()


def test_a_short_capsule_still_has_a_gradient_in_16_bits():
    lengths = torch.tensor([1e-3], dtype=torch.bfloat16, requires_grad=True)
    (slope,) = torch.autograd.grad(attacks.log_odds(lengths), lengths)
    assert slope.item() == pytest.approx(1000, rel=0.02)
