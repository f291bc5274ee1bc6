"""A control differs from the run that it is set beside in one thing only."""

import pytest
import torch

from capsedu import build_model
from capsedu.datasets import load_mnist
from capsedu.experiments import choices, defences, fashion, head_tasks, load_results, viewpoints
from capsedu.training import Settings, train

DIGITS = load_mnist("test", limit=16)


def differences(first, second):
    one, other = first.state_dict(), second.state_dict()
    return {name for name in one if name not in other or not one[name].equal(other[name])}


@pytest.mark.parametrize(
    ("control", "original"),
    [
        ("table1-uniform", "table1"),
        ("backgrounds-leaky", "backgrounds"),
        ("viewpoints-shared", "viewpoints"),
    ],
)
def test_a_control_has_the_settings_and_seeds_of_its_original(control, original):
    ours, theirs = load_results(control), load_results(original)
    assert (ours.settings, ours.seeds) == (theirs.settings, theirs.seeds)


@pytest.mark.parametrize("routing", ["uniform", "leaky"])
def test_another_routing_starts_from_the_same_weights(routing):
    usual, other = build_model("course", seed=1), build_model("course", routing=routing, seed=1)
    assert differences(usual, other) == set()


def test_shared_matrices_are_the_only_change():
    usual = build_model(image_shape=(1, 40, 40), seed=1, **viewpoints.MODELS["3-iterations"])
    assert differences(usual, viewpoints.build("shared", 1)) == {"routed.weight"}


def test_every_head_starts_on_the_same_trunk():
    dense, *others = (head_tasks.build(head, 1) for head in head_tasks.HEADS)
    assert all(differences(dense.trunk, other.trunk) == set() for other in others)


def test_frozen_matrices_stay_as_they_were_while_the_kernels_learn():
    model = choices.build("frozen", 0)
    train(model, DIGITS, Settings(epochs=1, batch_size=8), progress=False)
    changed = differences(model.cpu(), choices.build("capsnet", 0))
    assert "primary.conv.weight" in changed
    assert "routed.weight" not in changed


def test_a_grey_background_is_smooth_and_leaves_the_ink():
    grey = defences.on_grey(DIGITS.images)
    corners = grey[:, :, :1, :1]
    assert grey.equal(DIGITS.images.maximum(corners))
    assert 0 < corners.min() < corners.max() <= defences.LIGHTEST


def test_typical_lengths_tell_which_type_is_silent():
    model = build_model("course", seed=0)
    with torch.no_grad():
        model.primary.conv.weight[16:24] = model.primary.conv.bias[16:24] = 0
    lengths = fashion.typical_lengths(model, DIGITS.images)
    assert [length < 1e-6 for length in lengths] == [kind == 2 for kind in range(8)]
