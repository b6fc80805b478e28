import shutil

import pytest

import cocoeval_lite as cl


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a report or a leaderboard. It must raise no error and ask for nothing but itself."""
    page, trouble = browser.new_page(offline=True), []
    path = tmp_path / "page.html"
    page.on("pageerror", trouble.append)
    page.on("console", trouble.append)
    page.on("request", lambda sent: sent.url == path.as_uri() or trouble.append(sent.url))

    def open_page(subject, **options):
        if isinstance(subject, cl.Leaderboard):
            path.write_text(subject.to_html(), "utf-8")
        else:
            subject.save_report(path, **options)
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert [str(item) for item in trouble] == []
