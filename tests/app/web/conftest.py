import os
import shutil
import uuid

import pytest
from selenium import webdriver

from tests.app.web.page import Page
from tests.support.running import lacking, running

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server --hide-scrollbars "
    # These only save time.
    "--disable-site-isolation-trials --disable-software-rasterizer --disable-smooth-scrolling --disable-extensions "
    "--disable-features=SpareRendererForSitePerProcess,RenderDocument,WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    "InitialWebUI,WebUIReloadButton,OptimizationHints,Translate,AutofillServerCommunication"
)
PREFIX = "/risk"


@pytest.hookimpl(trylast=True)
def pytest_itemcollected(item):
    """These files share a browser and a service, so all go to one process."""
    item.own_markers = [mark for mark in item.own_markers if mark.name != "xdist_group"]
    item.add_marker(pytest.mark.xdist_group("web"))


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    """A certificate of over 1,500 rows or so is too much for one request, and the page must ask for a job."""
    with running(
        "embedded",
        tmp_path_factory.mktemp("pages"),
        webhook_hosts="hooks.invalid",
        root_path=PREFIX,
        max_certificate_work=10_000,
    ) as started:
        yield started


@pytest.fixture(scope="package")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        lacking("chromium and chromedriver are not both on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        started.set_script_timeout(120)
        yield started


@pytest.fixture
def tab(browser, tmp_path):
    """At a phone's width. No script may fail, and an alert that opened would fail the next command."""
    yield (page := Page(browser, tmp_path))
    page.run("sessionStorage.clear()")
    assert page.script_errors() == []


@pytest.fixture
def keyless(tab, service):
    """The embedded service, under a prefix."""
    tab.visit(f"http://127.0.0.1:{service.port}{PREFIX}/", service.client)
    return tab


@pytest.fixture
def keyed(tab, shared):
    """Postgres and Celery, signed in as a new team."""
    tab.visit(f"http://127.0.0.1:{shared.port}/", shared.team(name := uuid.uuid4().hex[:8]))
    tab.sign_in(tab.api, name)
    return tab


@pytest.fixture(params=["keyless", "keyed"])
def page(request):
    return request.getfixturevalue(request.param)
