import re
import shutil
import subprocess
import unicodedata
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest

from isopure_pm.report import page as report_page

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
LAYOUT = Path(__file__).with_name("layout.js").read_text(encoding="utf-8")
SCREEN = {"width": 1000, "height": 800}
PHONE = 360
PAPERS = {"A4": 703, "Letter": 725}
"""Pixels between base.html's margins."""


@pytest.fixture
def undrawn(monkeypatch):
    """Pages' figures are made but, for speed, not drawn."""
    monkeypatch.setattr(report_page, "_images", lambda _: [])


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    executable = next(filter(None, map(shutil.which, BROWSERS)), None)
    if executable is None:
        pytest.skip("there is no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=executable, args=["--disable-gpu"])
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def tab(browser):
    """A module's tests share it, since opening one takes longer than most of them do."""
    with browser.new_context(offline=True, viewport=SCREEN) as context:
        yield context.new_page()


@pytest.fixture
def visit(tab, tmp_path):
    """Opens HTML from a file; gives the page, and a list that gathers its errors and requests."""
    unused = [tab]

    def open_page(html):
        path = tmp_path / "report.html"
        path.write_text(html, encoding="utf-8")
        page, trouble = unused.pop() if unused else cleanup.enter_context(tab.context.new_page()), []

        def requested(request):
            if request.url != path.as_uri() and not request.url.startswith("data:"):
                trouble.append(request.url)

        page.set_viewport_size(SCREEN)
        page.emulate_media(media="null")
        for event, listener in {
            "request": requested,
            "console": lambda message: trouble.append(message.text),
            "pageerror": lambda error: trouble.append(error.message),
        }.items():
            page.on(event, listener)
            cleanup.callback(page.remove_listener, event, listener)
        page.goto(path.as_uri())
        return page, trouble

    with ExitStack() as cleanup:
        yield open_page


@pytest.fixture
def ask():
    """Looks a gene up in a page from `visit`, and gives the answer. With no name, it only waits."""

    def ask_for(page, name=None):
        script = """async (name) => {
          const [field, answer] = ["gene-query", "gene-answer"].map((id) => document.getElementById(id));
          if (name !== null) Object.assign(field, { value: name }).dispatchEvent(new Event("input"));
          for (let tries = 0; answer.ariaBusy === "true" && tries < 3000; tries++) {
            await new Promise((resolve) => setTimeout(resolve, 10));
          }
          return answer.textContent;
        }"""
        return page.evaluate(script, name)

    return ask_for


@pytest.fixture
def check_layout(visit, monkeypatch):
    """Fails if a page loses anything on a phone, on A4 or on Letter. Gives each paper's sheets, as text.

    It takes HTML, or a page from `visit` in the state to be checked. What is not meant for paper has the
    class `screen-only`.
    """
    if shutil.which("pdftotext") is None:
        pytest.skip("there is no pdftotext (Poppler) on PATH")

    small_type, draw = [], report_page._images

    def images(figure):
        yield from draw(figure)
        texts = figure.findobj(lambda part: hasattr(part, "get_fontsize") and part.get_visible())
        small_type.extend(f"under 9 points: {text}" for text in texts if text.get_fontsize() < 9)

    monkeypatch.setattr(report_page, "_images", images)

    def check(page):
        page, trouble = visit(page) if isinstance(page, str) else (page, [])
        layout = page.evaluate_handle(LAYOUT)
        sheets = {paper: _sheets(page.pdf(format=paper)) for paper in PAPERS}
        content = layout.evaluate("(layout) => layout.unfoldedContent()")
        page.set_viewport_size({"width": PHONE, "height": 740})
        faults = [f"phone: {fault}" for fault in layout.evaluate("(layout) => layout.faults()") + small_type]
        page.emulate_media(media="print")
        for paper, width in PAPERS.items():
            page.set_viewport_size({"width": width, "height": 1000})
            found = [*layout.evaluate("(layout) => layout.faults()"), *_misprints(sheets[paper], **content)]
            faults += [f"{paper}: {fault}" for fault in found]
        page.emulate_media(media="null")
        assert not trouble + faults, "\n".join(dict.fromkeys(trouble + faults))
        return sheets

    return check


def _sheets(pdf):
    text = subprocess.run(["pdftotext", "-raw", "-", "-"], input=pdf, capture_output=True, check=True).stdout
    return text.decode().split("\f")[:-1]


def _bare(text):
    """What does not depend on line breaks, ligatures or the machine's fonts."""
    return re.sub("[^a-z0-9]", "", unicodedata.normalize("NFKD", text).lower())


def _misprints(sheets, texts, headings, tables):
    # A sentence is no heading, and a table's headings may take many lines.
    open_ended = [sheet.splitlines() for sheet in sheets[:-1] if not sheet.rstrip().endswith(".")]
    feet = {_bare("".join(lines[-last:])) for lines in open_ended for last in range(1, 40)}
    sheets = [_bare(sheet) for sheet in sheets]
    whole = "".join(sheets)
    for text, times in Counter(map(_bare, texts)).items():
        if text and whole.count(text) < times:
            yield f"not printed: {text[:60]}"
    for heading in filter(None, map(_bare, headings + [head for head, *_ in tables])):
        if heading in feet:
            yield f"alone at a sheet's foot: {heading[:60]}"
    for head, *rows in ([_bare(row) for row in table] for table in tables):
        # A row is known by its text, where that is found only once.
        rows = [row for row in rows if whole.count(row) == 1]
        if any(head not in sheet and any(row in sheet for row in rows) for sheet in sheets):
            yield f"rows without their headings: {head[:60]}"
