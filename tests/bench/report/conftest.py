import shutil

import pytest
from playwright.sync_api import sync_playwright

from speakerbench.report.publish import publish
from tests.bench.report.hostile import hostile_run


@pytest.fixture(scope="session")
def hostile_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    publish(hostile_run(), folder)
    return folder


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("there is no chromium on PATH: install it to test the report in a browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a page. It must cause no request and no console message."""
    complaints, requests, visited = [], [], []

    def open_report(folder, view="", name="report.html", **settings):
        page = browser.new_page(offline=True, **settings)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.on("request", lambda request: requests.append(request.url))
        visited.append((folder / name).as_uri())
        page.goto(visited[-1] + view)
        return page

    yield open_report
    for context in browser.contexts:
        context.close()
    assert complaints == []
    assert {url for url in requests if not url.startswith("blob:")} == set(visited)
