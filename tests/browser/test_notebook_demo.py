"""A demo as a cell's output: running, saved, reopened, untrusted and exported."""

import nbformat
import pytest
from nbclient import NotebookClient
from nbconvert import HTMLExporter

from capsedu.demos import CouplingsDemo, RoutingDemo
from tests.browser.harness import SESSION, OpenDemo, Watched, notes, run_cell, until

CELLS = [
    "from capsedu.demos import *\ndemo = RoutingDemo(iteration=2)\ndemo",
    "other = CouplingsDemo(example=7)\nother.show()",
]
ACTIVE_CELL = "jupyterapp.shell.currentWidget.content.activeCellIndex"


def notebook():
    made = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    made.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    return made


@pytest.fixture
def watched(browser):
    """A page whose console and requests the test reads for itself."""
    watched = Watched(browser)
    yield watched
    watched.context.close()


def scenes(page):
    """The settings that the test leaves in its two demos."""
    roots = page.locator(".capsedu-demo")
    roots.nth(1).wait_for()
    return roots.evaluate_all("""([routing, couplings]) => [
        routing.demo.get("iteration"), couplings.demo.get("example"), couplings.computed.lengths,
    ]""")


def assert_both_work(page, model="mnist"):
    roots = page.locator(".capsedu-demo")
    for index, twin in enumerate([RoutingDemo(), CouplingsDemo(model)]):
        roots.nth(1).wait_for()
        demo = OpenDemo(page, roots.nth(index), twin)
        demo.root.get_by_role("slider").press("End")
        assert demo.state["iteration"] > 2
        demo.assert_agrees_with_python()
    assert roots.count() == 2
    text = page.locator("body").inner_text()
    assert ("to see the demo" in text, "Error" in text) == (False, False)


def test_a_notebook_keeps_its_keys_and_comes_back_with_its_demos(lab, watched):
    page, path = watched.page, lab.folder / "demos.ipynb"
    nbformat.write(notebook(), path)
    with lab.run_all(page, path.name) as python:
        assert_both_work(page)
        root = page.locator(".capsedu-routing")
        python("demo.votes[0][0] = [-1, -1]")
        root.get_by_text("A: (−1.00, −1.00)").wait_for()

        # In JupyterLab Down selects the next cell.
        vote = root.get_by_label("A's vote for the boat")
        vote.click()
        for control in (vote, root.get_by_role("slider"), root.get_by_label("Softmax over")):
            control.press("ArrowDown")
            assert page.evaluate(ACTIVE_CELL) == 0
        root.get_by_label("Scene").press("a")  # and A inserts one
        assert root.get_by_label("Scene").input_value().startswith("A ")
        assert page.locator(".jp-Cell").count() == len(CELLS)

        for control in (vote, root.get_by_role("slider"), root.locator(".play")):
            before = root.element_handle()
            control.press("Shift+Enter")
            page.wait_for_function("root => !root.isConnected", arg=before)
            page.wait_for_function(f"{ACTIVE_CELL} === 1")
        root.get_by_role("slider").fill("4")
        until(lambda: python("", "demo.iteration") == 4)
        python("other.model, other.example = 'rotated', 2")
        until(lambda: scenes(page)[1] == 2)
        left = scenes(page)
        page.keyboard.press("Control+s")
        page.wait_for_function("!jupyterapp.shell.currentWidget.context.model.dirty")

        page.reload()  # the kernel lives on
        assert root.get_by_role("slider").input_value() == "4"
        assert_both_work(page, "rotated")
        assert notes(page) == []
        watched.assert_clean()

        root.get_by_role("slider").fill("3")
        page.evaluate(f"async () => {{ await {SESSION}.restartKernel(); }}")
        until(lambda: len(notes(page)) == 2)
        run_cell(page, 1)  # alone, although the cell above has its import
        until(lambda: python("", "demo.iteration") == 3)
        assert python("", "other.example") == 7  # its scene was of another model
        assert notes(page) == []
        run_cell(page, 0)  # a demo that is linked starts afresh
        until(lambda: scenes(page)[0] == 2)

    watched.harmless.append("model not found")
    page.reload()  # with a new kernel
    assert scenes(page) == left
    assert [note.count("Run it again, and the cells above") for note in notes(page)] == [1, 1]
    elsewhere = page.get_by_text("link it to Python again, choose Run, then Run All")
    assert [advice.is_visible() for advice in elsewhere.all()] == [False, False]
    assert_both_work(page, "rotated")
    watched.assert_clean()

    saved = nbformat.read(path, as_version=4)
    assert len(saved.cells) == len(CELLS)
    saved.cells[0].source += "  # changed elsewhere, so it is no longer trusted"
    for cell in saved.cells:
        cell.metadata.pop("trusted", None)
    nbformat.write(saved, path)
    page.reload()
    outputs = page.locator(".jp-OutputArea")
    page.get_by_text("Run this cell").nth(1).wait_for()
    assert [text.strip() for text in outputs.all_inner_texts()] == [
        "Run this cell, after those above it, to see the demo."
    ] * 2
    page.evaluate(f"async () => {{ await {SESSION}.ready; await {SESSION}.shutdown(); }}")


def test_a_notebook_exported_with_nbconvert_keeps_its_demos_offline(watched, tmp_path):
    executed = NotebookClient(notebook()).execute()
    assert executed.metadata.widgets  # with this, nbconvert prefers widgets that it cannot load
    (tmp_path / "demos.html").write_text(HTMLExporter().from_notebook_node(executed)[0], "utf-8")
    watched.page.goto((tmp_path / "demos.html").as_uri())  # nbconvert's own requests are refused
    assert_both_work(watched.page)
