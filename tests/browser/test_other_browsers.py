"""Every demo in Firefox and in WebKit, when ``FIREFOX`` and ``WEBKIT`` name their programs."""

import os

import pytest

from capsedu.demos import DEMOS, SpinDemo, SquashDemo
from tests.browser.drivers import Firefox, WebKit
from tests.browser.test_every_demo import OVERFLOWING, SMALL_LABELS

RIGHT, LEFT, DOWN, UP = "\ue014", "\ue012", "\ue015", "\ue013"
FOCUS = """(root, [selector, n]) => {
    const control = root.querySelectorAll(selector)[n];
    control?.focus();
    return Boolean(control);
}"""
GRIP = """root => {
    const grip = root.querySelector('.pad, .draggable');
    if (!grip) return null;
    const { x, y, width, height } = grip.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
}"""


@pytest.fixture(scope="module", params=[Firefox, WebKit])
def tab(request, tmp_path_factory):
    name = request.param.__name__.upper()
    if name not in os.environ:
        pytest.skip(f"{name} is not set")
    tab = request.param(os.environ[name], tmp_path_factory.mktemp("profile"))
    yield tab
    tab.stop()


@pytest.mark.parametrize("kind", DEMOS)
def test_a_demo_answers_keys_a_mouse_and_a_finger_and_fits_a_phone(kind, tab, tmp_path):
    tab.resize(1400, 1200)  # large enough that the page is enlarged
    demo = tab.open(kind(), tmp_path / "demo.html")
    demo.assert_agrees_with_python()

    for by, step in zip(tab.pointers, (30, -30), strict=False):
        if grip := tab.evaluate(GRIP):
            before, (x, y) = demo.state, grip
            tab.drag((x, y), (x + step, y - step), by=by)
            assert demo.state != before, by
    for selector, keys in [("[type=range]", (RIGHT, LEFT)), ("select", (DOWN, UP))]:
        for n in range(3):
            if tab.evaluate(FOCUS, [f"{selector}:enabled", n]):
                before = demo.state
                assert any(tab.press(key) or demo.state != before for key in keys), selector
    demo.assert_agrees_with_python()

    tab.resize(390, 700)
    assert tab.evaluate(SMALL_LABELS) == []
    assert tab.evaluate(OVERFLOWING) == []
    assert tab.errors == []


def test_a_ring_and_a_pen_stay_under_the_mouse_on_an_enlarged_page(tab, tmp_path):
    tab.resize(1400, 1200)
    tab.open(SquashDemo(), tmp_path / "demo.html")
    x, y = tab.evaluate(GRIP)
    tab.drag((x, y), (x - 200, y + 150), by="mouse")
    assert tab.evaluate(GRIP) == pytest.approx([x - 200, y + 150], abs=3)

    demo = tab.open(SpinDemo(), tmp_path / "demo.html")
    x, y = tab.evaluate(GRIP)
    tab.drag((x, y), (x, y + 50), by="mouse")
    assert demo.state["strokes"][0][0] == pytest.approx([0.5, 0.5], abs=0.01)
