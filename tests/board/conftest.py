import pytest

from tests.rigs.board import chromium, client_of, serving


@pytest.fixture
def board(tmp_path):
    with serving(tmp_path) as server, client_of(server) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser):
    """No script may fail, and nothing may be loaded from anywhere else."""
    page, errors = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.urls = []
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("request", lambda request: page.urls.append(request.url))
    yield page
    page.close()
    assert errors == []
    assert all(url.startswith("http://127.0.0.1:") for url in page.urls)
