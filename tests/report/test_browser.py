"""The page as Chromium shows it."""

import shutil

import pytest

PHONE, DESKTOP = 390, 1280
OPEN_FOLDS = "document.querySelectorAll('details').forEach(fold => fold.open = true)"
OVERLAPPING_TICKS = """[...document.querySelectorAll('.ticks')].flatMap(axis => {
    const boxes = [...axis.querySelectorAll('text')].map(text => [text.textContent, text.getBoundingClientRect()]);
    return boxes.filter(([, box], at) => at && box.left < boxes[at - 1][1].right).map(([text]) => text);
})"""
PAST_THE_EDGE = """[...document.querySelectorAll('text, td, th, li, dd, h3, .label, .value')].filter(part => {
    const box = part.getBoundingClientRect();
    return box.left < 0 || box.right > window.innerWidth;
}).map(part => part.textContent)"""


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no chromium on PATH")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Whatever a test does on a page, the page asks for nothing but itself and has nothing to say in the console."""
    context, requests, messages, opened = browser.new_context(offline=True), [], [], set()
    context.on("request", lambda request: requests.append(request.url))
    context.on("console", lambda message: messages.append(message.text))
    context.on("weberror", lambda error: messages.append(str(error.error)))

    def visit(path, width):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 720})
        opened.add(path.as_uri())
        page.goto(path.as_uri())
        return page

    yield visit
    context.close()
    assert set(requests) == opened
    assert messages == []


def test_a_phone_needs_no_sideways_scroll_and_can_read_the_charts(visit, reports, kind):
    page = visit(reports[kind], PHONE)
    page.evaluate(OPEN_FOLDS)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    assert page.evaluate(PAST_THE_EDGE) == []
    assert page.evaluate(OVERLAPPING_TICKS) == []
    heights = page.locator(".chart text").evaluate_all("all => all.map(text => text.getBoundingClientRect().height)")
    assert min(heights) >= 12


def test_names_and_levels_stay_text(visit, reports, kind, odd):
    page = visit(reports[kind], DESKTOP)
    page.evaluate(OPEN_FOLDS)
    assert page.locator("script, img, b, #planted").count() == 0
    assert page.title() == page.inner_text("h1") == f"Predicting {odd.accents}"
    in_charts = " ".join(page.locator(".chart").all_inner_texts())
    spoken = " ".join(page.locator(".chart").evaluate_all("all => all.map(chart => chart.ariaLabel)"))
    for text in (odd.markup, odd.formula, odd.cjk, *odd.levels):
        assert text in in_charts
        assert text in spoken
    assert kind == "many classes" or odd.script in page.inner_text("#columns")


def test_the_first_screen_has_the_verdict_and_every_chart_is_described(visit, reports, studies, kind):
    page = visit(reports[kind], DESKTOP)
    assert studies[kind].verdict[0] == page.inner_text("#verdict .lead")
    box = page.locator("#verdict").bounding_box()
    assert box["y"] + box["height"] <= 720
    figures = page.locator("figure").evaluate_all(
        """all => all.map(figure => [
            figure.querySelector('figcaption p').textContent,
            figure.querySelector('[role=img]:has(svg)')?.ariaLabel ?? figure.querySelector('table').textContent,
        ])"""
    )
    assert 12 <= len(figures) <= 17
    for caption, spoken in figures:
        assert len(caption) > 40
        assert any(map(str.isdigit, spoken))


def test_links_lead_to_their_sections_and_folds_open(visit, reports):
    page = visit(reports["amounts"], PHONE)
    links = page.locator("a").all()
    assert len(links) > 10
    for link in links:
        link.click()
        assert 0 <= page.locator(f"{link.get_attribute('href')} h2").bounding_box()["y"] < 700

    folds = page.locator("section > details").all() + page.locator("section > .finding > details").all()
    assert len(folds) > 4
    for fold in folds:
        inside = fold.locator("> :not(summary)").first
        assert not inside.is_visible()
        fold.locator("> summary").click()
        assert inside.is_visible()


def test_print_shows_what_the_folds_hold(visit, reports):
    page = visit(reports["amounts"], 700)
    hidden = "[...document.querySelectorAll('details > :not(summary)')].filter(part => !part.checkVisibility()).length"
    assert page.evaluate(hidden) > 4
    page.emulate_media(media="print")
    assert page.evaluate(hidden) == 0
    assert page.evaluate(PAST_THE_EDGE) == []


def test_a_notebook_shows_the_verdict_as_text_and_keeps_its_own_style(visit, studies, odd, tmp_path):
    study = studies["amounts"]
    cell = f'<meta charset="utf-8"><table class="list"><td id="theirs">1</table>{study._repr_html_()}'
    (tmp_path / "cell.html").write_text(cell, encoding="utf-8")
    page = visit(tmp_path / "cell.html", DESKTOP)
    shown = page.inner_text(".tex2jax_ignore")
    assert all(sentence in shown for sentence in study.verdict)
    assert odd.markup in shown
    assert page.locator("script, img, b").count() == 0
    assert page.evaluate("getComputedStyle(theirs).paddingLeft") == "1px"
