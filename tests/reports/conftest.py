import os
import shutil

import pytest
from selenium import webdriver


@pytest.fixture(scope="session")
def browser():
    """Headless Chrome in a window 800 pixels wide. It can reach this machine only."""
    binary, driver = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")
    if not (binary and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync disable-dev-shm-usage window-size=800,900"
    for flag in [*flags.split(), "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]:
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture
def read_page(browser):
    """Open the report in a folder, check what every page must do, and give its visible text."""

    def read(folder):
        browser.get_log("browser")
        browser.get((folder / "index.html").as_uri())
        assert not browser.get_log("browser")
        assert not browser.find_elements("tag name", "b"), "a label became markup"
        text = browser.find_element("tag name", "main").text
        browser.execute_script("document.querySelectorAll('details.folded').forEach(fold => fold.open = true)")
        boxes = "[document.documentElement, ...document.querySelectorAll('.scroll')]"
        wide = f"return {boxes}.filter(box => box.scrollWidth > box.clientWidth).map(box => box.parentElement?.id)"
        assert browser.execute_script(wide) == [], "too wide for 800 pixels"
        for image in browser.find_elements("tag name", "img"):
            assert image.size["width"] >= 0.9 * image.get_property("naturalWidth") > 0, image.get_dom_attribute("src")
        for target in browser.execute_script("return [...document.links].map(a => a.getAttribute('href'))"):
            assert target.startswith("#") or (folder / target).is_file()
        return text

    return read


@pytest.fixture
def downloads(browser, tmp_path_factory):
    """The folder into which the browser saves files."""
    folder = tmp_path_factory.mktemp("downloads")
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})
    return folder
