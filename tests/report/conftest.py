import shutil

import pytest

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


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


@pytest.fixture
def visit(browser, tmp_path):
    """Opens HTML from a file; gives the page, and a list that gathers its errors and requests."""
    context = browser.new_context(offline=True, viewport={"width": 1000, "height": 800})

    def open_page(html):
        path = tmp_path / "report.html"
        path.write_text(html, encoding="utf-8")
        page, trouble = context.new_page(), []

        def requested(request):
            if request.url != path.as_uri() and not request.url.startswith("data:"):
                trouble.append(request.url)

        page.on("request", requested)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.goto(path.as_uri())
        return page, trouble

    yield open_page
    context.close()
