"""Reading the built book: on a phone, on paper, and through its search."""

import re

import pytest

from tests.book.chapters import CHAPTERS
from tests.browser.harness import Watched

# Matplotlib draws a label's letters 100 units high, inside a group that scales them.
FIGURES = """() => [...document.querySelectorAll(".capsedu-figure")].map((figure) => {
  const shown = [...figure.children].filter((svg) => svg.checkVisibility());
  const labels = [...shown[0].querySelectorAll("[id^=text_] g[transform*=scale]")].map((g) => {
    const { a, b } = g.getScreenCTM();
    const { left, right, top, bottom } = g.getBoundingClientRect();
    const comments = [...g.parentNode.childNodes].filter((node) => node instanceof Comment);
    const words = comments.map((comment) => comment.data).join();
    return { words, size: 100 * Math.hypot(a, b), slanted: Math.abs(a * b) > 1e-6,
             left, right, top, bottom };
  });
  const frame = shown[0].getBoundingClientRect();
  const cut = (l) => l.left < frame.left - 1 || l.right > frame.right + 1
    || l.top < frame.top - 1 || l.bottom > frame.bottom + 1;
  const touch = (l, m) => l !== m && !l.slanted && l.words.trim().length > 1
    && Math.min(l.right, m.right) - Math.max(l.left, m.left) > 1
    && Math.min(l.bottom, m.bottom) - Math.max(l.top, m.top) > 1;
  const words = (test) => labels.filter(test).map((label) => label.words);
  return {
    drawings: shown.length,
    whole: frame.left >= 0 && frame.right <= innerWidth,
    labelled: labels.length > 0,
    small: words((label) => label.size < 11),
    cut: words(cut),
    overlapping: words((label) => labels.some((other) => touch(label, other))),
  };
})"""
READABLE = {
    "drawings": 1,
    "whole": True,
    "labelled": True,
    "small": [],
    "cut": [],
    "overlapping": [],
}


@pytest.fixture(scope="module")
def phone_browser(browser):
    watched = Watched(browser, viewport={"width": 390, "height": 800}, is_mobile=True)
    yield watched
    watched.context.close()


@pytest.fixture
def phone(phone_browser):
    yield phone_browser.page
    phone_browser.assert_clean()


@pytest.mark.parametrize("name", CHAPTERS)
def test_every_label_of_every_figure_is_readable_on_a_phone(name, built_book, browser):
    # The figures and the page's styles are enough: the demos and the maths take seconds to start.
    context = browser.new_context(viewport={"width": 390, "height": 800}, java_script_enabled=False)
    page = context.new_page()
    page.goto((built_book / f"{name}.html").as_uri())
    figures = page.evaluate(FIGURES)
    context.close()
    assert figures
    assert figures == [READABLE] * len(figures)


def test_a_tap_anywhere_on_a_solutions_title_opens_that_solution_alone(built_book, phone):
    phone.goto((built_book / "03-squash.html").as_uri())
    solutions = phone.locator(".solution")
    assert solutions.count() >= 3
    for opened, solution in enumerate(solutions.all(), start=1):
        title = solution.locator(".admonition-title").first
        box = title.bounding_box()
        title.tap(position={"x": box["width"] * opened / 6, "y": box["height"] / 2})
        assert "toggle-hidden" not in solution.get_attribute("class")
        assert phone.locator(".solution:not(.toggle-hidden)").count() == opened
    assert "#" not in phone.url


def test_the_contents_drawer_closes_on_the_section_that_was_chosen(built_book, phone):
    phone.goto((built_book / "glossary.html").as_uri())
    phone.locator("button.secondary-toggle:visible").tap()
    phone.locator("dialog[open]").get_by_role("link", name="Logit").tap()
    assert phone.locator("dialog[open]").count() == 0
    phone.wait_for_function(
        "Math.abs(document.getElementById('logit').getBoundingClientRect().top - 100) < 100"
    )


def test_only_a_table_that_does_not_fit_says_that_it_scrolls(built_book, phone):
    phone.goto((built_book / "13-new-viewpoints.html").as_uri())
    says_so = """[...document.querySelectorAll(".capsedu-table")].some(
      (box) => getComputedStyle(box, "::before").content.includes("Scroll"))"""
    phone.wait_for_function(says_so)
    phone.set_viewport_size({"width": 800, "height": 390})
    phone.wait_for_function(f"!{says_so}")
    phone.set_viewport_size({"width": 390, "height": 800})


def test_a_dark_page_has_light_labels_and_prints_dark_ones_in_whole_figures(built_book, page):
    page.emulate_media(color_scheme="dark")
    page.goto((built_book / "03-squash.html").as_uri())
    figure = page.locator(".capsedu-figure").first
    label = figure.locator("svg:visible [id^=text_] use").first.element_handle()
    red = "Number(getComputedStyle(label).fill.match(/\\d+/)[0])"
    page.wait_for_function(f"label => {red} > 180", arg=label)
    page.emulate_media(media="print")
    page.wait_for_function(f"label => {red} < 80", arg=label)
    assert figure.evaluate("figure => getComputedStyle(figure).breakInside") == "avoid"
    page.emulate_media(media="screen")
    page.wait_for_function(f"label => {red} > 180", arg=label)


def test_a_quiz_explains_only_the_choice_that_was_made(built_book, phone):
    phone.goto((built_book / "03-squash.html").as_uri())
    question = phone.locator(".capsedu-quiz fieldset").first
    assert question.locator(".why:visible").count() == 0
    verdicts = []
    for choice in question.locator("summary").all():
        choice.tap()
        verdicts.append(question.locator(".why:visible b").inner_text())
    assert sorted(verdicts) == ["No."] * (len(verdicts) - 1) + ["Right."]


def search(built_book, page, query):
    """The title and the excerpt of each result."""
    page.goto((built_book.parent / "search.html").as_uri() + f"?q={query}")
    page.get_by_text("Search finished").wait_for()
    return [page.locator(f"ul.search > li > {tag}").all_text_contents() for tag in "ap"]


def test_a_search_ranks_the_chapter_about_a_word_first_and_quotes_no_code_or_tex(built_book, page):
    titles, excerpts = search(built_book, page, "routing")
    assert titles[0] == "5. Routing by agreement"
    assert max(map(len, titles)) < 150  # an exercise's text is no title
    assert not re.search(r"from capsedu\S* import \w+,|\\(mathbf|frac|hat|sum)", " ".join(excerpts))


def test_a_search_finds_the_very_term_and_opens_its_section(built_book, page):
    titles, excerpts = search(built_book, page, "k-means")
    assert "k-means" in (titles[0] + excerpts[0]).lower()
    marked = page.locator("ul.search .highlighted").all_text_contents()
    assert {word.lower()[:4] for word in marked} == {"k", "mean"}
    assert search(built_book, page, "<b> routing")[0]
    assert page.locator("#search-results b").count() == 0
    assert search(built_book, page, "to_capsules")[0][0].endswith("capsedu.layers.to_capsules")
    search(built_book, page, "EM routing")
    page.locator("ul.search a").first.click()
    page.wait_for_url("**/16-other-routings.html#em-routing")


def test_a_demo_links_to_its_own_page_and_to_the_others(built_book, page):
    page.goto((built_book / "03-squash.html").as_uri())
    for words, title in {"in a full window": "Squash demo", "All demos": "The demos"}.items():
        page.get_by_role("link", name=words).click()
        page.wait_for_url("**/demos/*.html")
        assert page.title() == title
        page.go_back()


def test_every_link_back_from_the_source_has_its_target(built_book):
    targets = {
        f"{path.name}#{anchor}"
        for path in built_book.glob("api*.html")
        for anchor in re.findall(r' id="([^"]+)"', path.read_text("utf-8"))
    }
    source = "".join(p.read_text("utf-8") for p in built_book.parent.glob("_modules/**/*.html"))
    links = set(re.findall(r'class="viewcode-back" href="[^"]*/([^"/]+)"', source))
    assert "api.html#capsedu.layers.mask" in links
    assert links - targets == set()
