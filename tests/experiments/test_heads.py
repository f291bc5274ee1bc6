import pytest
import torch

from capsedu.datasets import load_mnist
from capsedu.experiments import Trial, deep, head_tasks, heads, heads_tuning, load_results
from capsedu.objectives import usual_objective


def searched():
    """Each variant's best validation accuracy, its best rate, and every rate that was tried."""
    found = {}
    for run in load_results("heads-rates").runs + load_results("heads-rates-decay").runs:
        right, rates = run["values"]["validation_accuracy"], run["values"]["rates"]
        found[run["variant"]] = max(right), rates[right.index(max(right))], rates
    return found


def test_the_later_routing_and_the_long_runs_rates_are_those_that_validation_chose():
    runs = load_results("heads-tuning").runs
    ranked = sorted(runs, key=lambda run: run["values"]["validation_accuracy"])
    best = dict(run["variant"].split(" at ") for run in ranked)
    *_, later = (r["variant"] for r in ranked if r["variant"].startswith(("em", "attent", "self")))
    assert later.split()[0] == heads_tuning.FOUR[-1]
    assert [float(best[head]) for head in ("dense", "uniform", "dynamic")] == [
        deep.DENSE_RATE,
        deep.RATE,
        deep.RATE,
    ]


def test_each_head_has_its_best_rate_for_each_task_and_a_worse_one_on_both_sides():
    found = searched()
    for table in (heads.RATES, heads.CONTROL_RATES):
        for variant, rate in heads.by_variant(table, *table).items():
            right, best, tried = found[variant]
            assert min(tried) < rate == best < max(tried), variant
            remedy = variant.split("=")[0]  # with each amount of it
            assert right == max(found[v][0] for v in found if v.split("=")[0] == remedy), variant


@pytest.mark.parametrize(
    ("peak", "tried"), [(3, [3, 2, 4]), (5, [3, 2, 4, 5, 6]), (0, [3, 2, 4, 1])]
)
def test_a_search_goes_on_until_it_has_passed_the_best_rate(peak, tried, tmp_path, monkeypatch):
    monkeypatch.setattr(heads_tuning, "validate", lambda _, t, h, rate: (-abs(rate - peak), 1))
    settings = {"rates": [1, 2, 3, 4, 5, 6, 7], "first_rates": [3, 2, 4]}
    trial = Trial("mnist dense", 0, settings, tmp_path, torch.device("cpu"))
    assert heads_tuning.run_rates(trial)["rates"] == tried


@pytest.mark.parametrize("task", heads.RATES)
def test_tuning_never_opens_a_test_set(task, tmp_path):
    settings = heads_tuning.RATES.choose_settings(quick=True)  # which has no ``test_images``
    trial = Trial(task, 0, settings, tmp_path, torch.device("cpu"))
    _, unseen, _ = head_tasks.learn(trial, task, "dense", tuning=True)
    load = head_tasks.load_fashion if "fashion" in task else load_mnist
    assert unseen.images.equal(load("train", limit=24).images[-2:])


def test_each_step_from_dense_to_uniform_keeps_the_weights_of_its_neighbour():
    digits = load_mnist("test", limit=8)
    for pair in [("dense", "margin"), ("uniform", "lengths"), ("dense", "dropout=0.5")]:
        models = [head_tasks.build(head, 0) for head in pair]
        assert all(map(torch.equal, *(model.parameters() for model in models)))
        ours, theirs = (usual_objective(m, digits.images, digits.labels)[0] for m in models)
        assert abs(ours - theirs) > 1e-4


def test_a_head_with_decay_ends_with_smaller_weights(tmp_path):
    settings = heads.CONTROLS.choose_settings(quick=True) | {"learning_rate": 0.1}
    sizes = []
    for head in ("dense", "decay=1"):
        trial = Trial(head, 0, settings, tmp_path / head, torch.device("cpu"))
        model, _, _ = head_tasks.learn(trial, "few-mnist", head)
        sizes.append(model.trunk[2].weight.norm())
    assert sizes[1] < sizes[0]


def test_a_draw_is_balanced_holds_the_smaller_ones_and_follows_the_seed():
    digits = load_mnist("test", limit=400)
    small, large, other = (head_tasks.draw(digits, *x) for x in [(20, 0), (50, 0), (20, 1)])
    assert large.labels.bincount().equal(torch.full((10,), 5))
    assert large.images.unflatten(0, (10, 5))[:, :2].flatten(0, 1).equal(small.images)
    assert not other.images.equal(small.images)
