"""Every notebook that has a demo, in a running JupyterLab.

One runs to its end here, and the others as far as their last demo: nbval runs every cell.
"""

import re

import nbformat
import pytest
from playwright.sync_api import expect

from tests.book.chapters import NOTEBOOKS, cells, prose, tags
from tests.browser.harness import (
    PATIENCE,
    Watched,
    notes,
    run_cell,
    run_command,
    until,
    wait_for_kernel,
)
from tests.browser.shown import SHOWS_A_DEMO, assert_demos_are_live, demos_in
from tests.publishing import small

SAVED = "05-routing"  # it has figures, demos, a slider, numbers in its prose and a quiz
SETTINGS = "roots => roots.map(root => [...root.querySelectorAll('input')].map(one => one.value))"
TRAINS_FIRST = "24-build-your-own"  # test_inspector_demo.py has its one kind of demo in JupyterLab
OTHERS = [name for name in NOTEBOOKS if demos_in(name) and name not in (SAVED, TRAINS_FIRST)]


@pytest.fixture(scope="module")
def window(browser):
    watched = Watched(browser)
    yield watched
    watched.context.close()


@pytest.fixture
def page(window):
    """One page for all, since JupyterLab takes longer to load than most chapters take to run."""
    yield window.page
    window.assert_clean()


def assert_ran_well(page, name):
    assert page.locator("[data-mime-type='application/vnd.jupyter.error']").count() == 0
    assert page.locator(".myst details").count() >= prose(name).count("{solution}")
    assert page.locator(".myst [data-mime-type='application/vnd.jupyter.stderr']").count() == 0
    folded = page.locator(".jp-InputPlaceholder:visible", has_text="You can ignore this cell")
    assert folded.count() == sum("remove-cell" in tags(cell) for cell in cells(name, "code"))
    assert_demos_are_live(page, name)


@pytest.mark.parametrize("name", OTHERS)
def test_a_chapter_renders_and_its_demos_are_live_in_jupyterlab(name, lab, page):
    shown = [
        index
        for index, cell in enumerate(NOTEBOOKS[name].cells)
        if cell.cell_type == "code" and SHOWS_A_DEMO.search(cell.source)
    ]
    with lab.open(page, f"{name}.ipynb"):
        page.evaluate(f"jupyterapp.shell.currentWidget.content.activeCellIndex = {shown[-1] + 1}")
        run_command(page, "notebook:run-all-above")
        page.locator(".capsedu-demo").nth(len(shown) - 1).wait_for()
        assert_ran_well(page, name)


def test_the_front_page_says_to_run_it_and_a_link_opens_at_its_heading(lab, page):
    with lab.open(page, "index.ipynb"):
        page.locator(".myst").get_by_text("Run All Cells").first.wait_for()
        page.locator(".myst a[href*='/files/references.md'][href$='#sabour-2017']").click()
        preview = page.locator(".jp-MarkdownViewer:visible")
        top = preview.bounding_box()["y"]
        until(lambda: abs(preview.locator("#sabour-2017").bounding_box()["y"] - top) < 100)
        page.evaluate("jupyterapp.shell.currentWidget.dispose()")
        run_command(page, "docmanager:open", path="index.ipynb")


def wait_until_shown(page, selector, count):
    page.locator(f"{selector}:visible").nth(count - 1).wait_for()
    assert page.locator(f"{selector}:visible").count() == count


def test_a_saved_chapter_comes_back_as_it_was_left_and_shows_its_figures_to_others(
    lab, page, window
):
    file, demos = f"{SAVED}.ipynb", len(demos_in(SAVED))
    with lab.run_all(page, file):
        prompts = page.locator(".jp-CodeCell .jp-InputArea-prompt")  # a folded cell has none
        page.get_by_text(f"[{len(cells(SAVED, 'code'))}]:").first.wait_for(state="attached")
        waiting = prompts.filter(has_not_text=re.compile(r"^\[\d+\]:$"))
        expect(waiting).to_have_text([], timeout=PATIENCE * 1000)
        assert_ran_well(page, SAVED)
        figures = page.locator(".capsedu-figure").count() - 1  # one is the slider's, and not saved
        with_numbers = page.locator(".myst p", has_text="The same house votes end in a length of")
        sentence = with_numbers.inner_text()
        assert re.search(r"length of \d\.\d\d or \d\.\d\d", sentence)
        left = page.locator(".capsedu-demo").evaluate_all(SETTINGS)
        run_command(page, "docmanager:save")

        page.reload()
        wait_for_kernel(page)
        wait_until_shown(page, ".capsedu-demo", demos)
        wait_until_shown(page, ".capsedu-figure svg", figures + 1)
        assert with_numbers.inner_text() == sentence

    window.harmless.append("model not found")  # the saved widgets' kernel has gone
    with lab.open(page, file):  # another day, with another kernel
        wait_until_shown(page, ".capsedu-demo", demos)
        wait_until_shown(page, ".capsedu-figure svg", figures)
        assert page.locator(".capsedu-quiz .why:visible").count() == 0
        assert page.locator(".capsedu-demo").evaluate_all(SETTINGS) == left
        until(lambda: len(notes(page)) == demos + 1)  # and the sliders
        assert "model not found" not in page.locator(".jp-Notebook").inner_text()

    theirs = nbformat.read(lab.folder / file, as_version=4)
    theirs.cells[0].source += " Changed elsewhere, and so not trusted here."
    nbformat.write(theirs, lab.folder / "theirs.ipynb")
    with lab.open(page, "theirs.ipynb"):
        wait_until_shown(page, ".capsedu-figure img", figures)
        wait_until_shown(page, ".jp-OutputArea :text('Run this cell')", demos)
        page.locator(".capsedu-quiz").wait_for()
        assert page.locator(".capsedu-quiz .why:visible").count() == 0


def test_an_interrupted_chapter_fills_in_its_prose_and_comes_back_trusted(lab, page, window):
    example = small.code("1 + 1")
    example.outputs = [nbformat.v4.new_output("execute_result", {"text/plain": "2"})]
    small.write_page(
        lab.folder / "part.ipynb",
        small.code("import ipywidgets, time\nx = 6 * 7"),
        small.code("%%html\n<style>.mark::after { content: 'Right' }</style><p class=mark>"),
        small.prose("It is {eval}`x`."),
        small.code("ipywidgets.IntSlider(x)"),
        small.code("print('Train' + 'ing', flush=True)\ntime.sleep(600)"),
        small.prose("Then it is {eval}`y`."),
        example,
    )
    window.harmless.append("Kernel response was not OK")  # the prose's first request is dropped
    with lab.open(page, "part.ipynb"):
        page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
        page.get_by_text("Training", exact=True).wait_for()
        run_command(page, "notebook:interrupt-kernel")
        page.locator(".myst p", has_text="It is 42.").wait_for()
        assert page.locator(".myst p", has_text="Then it is y.").is_visible()

    window.harmless.append("model not found")
    with lab.open(page, "part.ipynb"):  # as it was shipped. Run four cells, and save it
        page.evaluate("jupyterapp.shell.currentWidget.content.activeCellIndex = 4")
        run_command(page, "notebook:run-all-above")
        page.locator(".myst p", has_text="It is 42.").wait_for()
        run_command(page, "docmanager:save")
    with lab.open(page, "part.ipynb"):
        words = "part => getComputedStyle(part, '::after').content"
        assert page.locator(".jp-RenderedHTML p.mark").evaluate(words) == '"Right"'
        assert "Run it again" in until(lambda: notes(page))[0]
        run_cell(page, 3)
        page.locator(".widget-readout", has_text="42").wait_for()
        assert notes(page) == []


def test_saving_does_not_trust_what_someone_else_wrote(lab, page):
    example, theirs, quoting = small.code("1"), small.code("2"), small.prose("{eval}`x`")
    example.outputs = [nbformat.v4.new_output("execute_result", {"text/plain": "1"})]
    theirs.outputs = [nbformat.v4.new_output("display_data", {"text/html": "<b>Theirs</b>"})]
    result = {"status": "ok", "data": {"text/plain": "2"}, "metadata": {}}
    quoting.metadata.user_expressions = [{"expression": "x", "result": result}]
    for name, cell in {"output.ipynb": theirs, "value.ipynb": quoting}.items():
        small.write_page(lab.folder / name, example, cell)
        with lab.open(page, name):
            run_command(page, "docmanager:save")
        stored = page.evaluate("name => jupyterapp.serviceManager.contents.get(name)", name)
        assert stored["content"]["cells"][0]["metadata"]["trusted"] is False
