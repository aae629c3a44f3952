import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.processes import launch_chromium, served


@pytest.fixture
def server(tmp_path):
    """The real command, on the library that the `library` fixture opens."""
    with served(tmp_path / "library.db", "--models", "offline") as address:
        yield httpx.URL(address)


@pytest.fixture
def api(server):
    headers = {"Authorization": f"Bearer {server.params['token']}"}
    with httpx.Client(
        base_url=server.join("/api/"), headers=headers, timeout=60, trust_env=False
    ) as client:
        yield client


@pytest.fixture(scope="package")
def playwright():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    with sync_playwright() as started:
        expect.set_options(timeout=30_000)
        yield started


@pytest.fixture(scope="package")
def browser(playwright):
    return launch_chromium(playwright)


@pytest.fixture
def page(browser, server):
    """A page that fails its test by any script error, or any request to another place."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        own = str(server.join("/")), "blob:"
        page.on("pageerror", faults.append)
        page.on("request", lambda each: each.url.startswith(own) or faults.append(each.url))
        page.on("console", lambda each: "Security Policy" in each.text and faults.append(each.text))
        yield page
        assert not faults
