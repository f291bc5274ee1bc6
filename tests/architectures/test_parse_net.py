import math

import pytest
import torch
from torch.testing import assert_close

from capsedu.architectures.parse_net import ParseNet, pose_matrices, pose_numbers, read_tree
from capsedu.architectures.part_transformer import PartTransformer, RelativeTransformer
from capsedu.datasets.assemblies import CLUTTER, RELATIONS, make_scenes
from capsedu.datasets.scenes import pose, random_poses
from capsedu.routings import Step

SCENES = make_scenes(4, "tumbled")


def untrained(**options):
    model = ParseNet(**options)
    torch.nn.init.normal_(model.routed.weight, std=0.5)
    return model


def route_by_loops(parts, matrices, gain, iterations):
    """The equations of chapter 18, for one scene."""
    votes = [[P @ W for W in matrices[t]] for t, row in enumerate(parts) for P in row if P[2, 2]]
    fits = [[0.05] * 6 for _ in votes]
    for _ in range(iterations):
        couplings = [[fit / (0.05 + sum(row)) for fit in row] for row in fits]
        support = []
        for j in range(6):
            shares = [row[j] for row in couplings]
            mean = sum(c * V[j] for c, V in zip(shares, votes, strict=True)) / sum(shares)
            for V, row in zip(votes, fits, strict=True):
                row[j] = (1 + float((V[j] - mean).norm()) ** 2 / 2) ** -2
            support.append(sum(c * row[j] for c, row in zip(shares, fits, strict=True)))
    return torch.tensor(couplings), torch.tensor([math.tanh(gain * s) for s in support])


@pytest.mark.parametrize("iterations", [1, 3])
def test_the_routing_follows_its_equations(iterations):
    model, parts = untrained(iterations=iterations).requires_grad_(False), SCENES.parts[:1]
    couplings, presence = route_by_loops(parts[0], model.routed.matrices(), 1 / 3, iterations)
    last, there = model.steps(parts)[-1], parts[0, ..., 2, 2].flatten() > 0
    assert_close(last.couplings[0, there], couplings)
    assert_close(last.presence[0], presence)
    assert (last.couplings[0, ~there] == 0).all()


@pytest.mark.parametrize("free", [False, True])
def test_any_weights_bear_a_turn_and_a_move_of_the_scene(free):
    model = untrained(free=free)
    view = pose(degrees=130) if free else pose(3, -2, 130)  # a free vote's last row may differ
    before, after = (model.steps(parts)[-1] for parts in (SCENES.parts, view @ SCENES.parts))
    close = {"atol": 1e-3, "rtol": 0}
    assert_close(after.couplings, before.couplings, **close)
    assert_close(after.presence, before.presence, **close)
    assert_close(after.outputs, (view @ before.outputs.view(4, 6, 3, 3)).flatten(2), **close)


def test_the_true_relations_parse_a_scene_in_any_frame_of_the_wholes():
    model, scenes = ParseNet(), make_scenes(100, "tumbled")
    frames = pose(0.1, -0.2, 360 * torch.rand(6), size=1.5)
    model.routed.weight.data = pose_numbers(RELATIONS.inverse() @ frames)
    members = (scenes.owners >= 0) & (scenes.owners != CLUTTER)
    assert (read_tree(model.steps(scenes.parts)[-1]) == scenes.owners)[members].float().mean() > 0.9


@pytest.mark.parametrize("make", [untrained, PartTransformer, RelativeTransformer])
def test_neither_the_order_of_places_nor_empty_ones_change_an_answer(make):
    model, parts = make(), SCENES.parts
    shuffled = torch.cat([torch.zeros_like(parts), parts.flip(2)], dim=2)
    assert_close(model(shuffled), model(parts), atol=1e-3, rtol=0)  # LayerNorm has an epsilon
    with pytest.raises(ValueError, match="parts"):
        model(SCENES.parts[0])


@pytest.mark.parametrize("view", [pose(3, -2, 130), pose(size=8), pose(size=1 / 8)])
def test_only_the_relative_transformer_ignores_a_move_or_resizing_of_the_scene(view):
    relative, absolute, parts = RelativeTransformer(), PartTransformer(), SCENES.parts
    assert_close(relative(view @ parts), relative(parts), atol=1e-4, rtol=0)
    assert not torch.allclose(absolute(view @ parts), absolute(parts), atol=1e-2)
    # The same matrix on the other side moves each part on its own, and that must show.
    assert not torch.allclose(relative(parts @ view), relative(parts), atol=1e-2)


def test_an_empty_scene_holds_no_whole_and_gives_finite_gradients():
    model = untrained()
    presence = model(torch.zeros(1, 6, 2, 3, 3)).presence
    presence.sum().backward()
    assert (presence == 0).all()
    assert model.routed.weight.grad.isfinite().all()


def test_a_part_joins_a_whole_only_if_that_is_present_and_beats_none_of_these():
    couplings = torch.zeros(1, 6, 6)
    couplings[0, :4, :2] = torch.tensor([[0.9, 0], [0.3, 0.1], [0, 0.9], [0.4, 0.3]])
    step = Step(torch.zeros(1, 6, 9), torch.tensor([[0.9, 0.2, 0, 0, 0, 0]]), couplings)
    assert read_tree(step).flatten().tolist() == [0, CLUTTER, CLUTTER, 0, CLUTTER, CLUTTER]
    assert read_tree(step, present=0.1)[0, 2] == 1


def test_four_numbers_hold_a_pose():
    poses = random_poses(5)
    assert_close(pose_matrices(pose_numbers(poses)), poses)
