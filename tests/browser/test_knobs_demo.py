import pytest

from capsedu import demos
from tests.demos.knob_model import loud_knobs


def pixels(demo, caption):
    return demo.root.get_by_role("img", name=caption).evaluate("canvas => canvas.toDataURL()")


def test_each_knob_moves_one_dimension_and_reset_undoes_both(open_demo):
    demo = open_demo("KnobsDemo(degrees=0)")
    seen = [pixels(demo, "Reconstruction")]
    for name, key, moved in [("Rotation knob", "Home", [0]), ("Scale knob", "End", [0, 1])]:
        demo.root.get_by_role("slider", name=name).press(key)
        demo.assert_agrees_with_python()
        assert [d for d, offset in enumerate(demo.computed["offsets"]) if offset] == moved
        seen.append(pixels(demo, "Reconstruction"))
    assert (demo.state["degrees"], demo.state["scale"]) == (-45, 1.4)
    assert len(set(seen)) == 3
    assert pixels(demo, "Really turned and scaled") != pixels(demo, "Original")

    demo.root.get_by_role("button", name="Reset").click()
    assert (demo.state["degrees"], demo.state["scale"]) == (0, 1)
    assert pixels(demo, "Reconstruction") == seen[0]
    assert pixels(demo, "Really turned and scaled") == pixels(demo, "Original")


def test_python_can_swap_in_the_supervised_model(open_in_lab):
    demo = open_in_lab("KnobsDemo(scale=0.8)")
    before, gains = demo.root.element_handle(), demo.state["gains"]
    demo.python("demo.model = 'disentangled-supervised'")
    demo.page.wait_for_function("root => !root.isConnected", arg=before)
    demo.twin.model = "disentangled-supervised"
    assert demo.state["gains"] != gains
    demo.assert_agrees_with_python()


def test_the_bars_show_the_changes_and_fit_a_phone(open_alone, page):
    page.set_viewport_size({"width": 340, "height": 700})
    demo = open_alone(demos.KnobsDemo(loud_knobs(), degrees=40, scale=0.8, gains=[0.005, 0.5]))
    demo.assert_agrees_with_python()
    up, down, still = (demo.root.locator(".pair .set").nth(d).bounding_box() for d in range(3))
    assert up["height"] == pytest.approx(2 * down["height"], abs=1)
    assert up["y"] + up["height"] == pytest.approx(down["y"], abs=1)
    assert up["height"] > 20
    assert still["height"] == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


@pytest.mark.parametrize("kind", ["CouplingsDemo", "DecoderDemo", "PlaygroundDemo"])
def test_the_other_demos_leave_the_knobs_out_of_a_length(open_alone, kind):
    open_alone(getattr(demos, kind)(loud_knobs())).assert_agrees_with_python()
