"""What every page can do: print, search, sort and download."""

import functools
import http.server
import threading

import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, needs_shared
from selenium.webdriver.support.wait import WebDriverWait

from q2_deepenphy.reports.downloads import write_tsv
from q2_deepenphy.reports.drawing import panels
from q2_deepenphy.reports.page import Page, Unfolding

FILES = ["line.svg", "line.tsv", "samples.tsv", "summary.json"]

# QIIME 2 View shows a page in a frame, and answers its worker's requests from the archive.
VIEWER = """<!DOCTYPE html><link rel="icon" href="data:,"><body><script>
const types = { html: "text/html", svg: "image/svg+xml", json: "application/json" };
navigator.serviceWorker.onmessage = async ({ data, ports }) => {
  const byteArray = await (await fetch(`/${data.filename}`)).arrayBuffer();
  ports[0].postMessage({ byteArray, type: types[data.filename.split(".").pop()] ?? "" });
};
navigator.serviceWorker.oncontrollerchange = () => {
  document.body.innerHTML = '<iframe src="/_/session/uuid/index.html" width="760" height="700"></iframe>';
};
navigator.serviceWorker.register("/worker.js");
</script>"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    page = Page(folder := tmp_path_factory.mktemp("page"), "Title", "The answer.")
    figure, axes = panels(2, 1)
    axes.set_title("é < 1")
    page.figure("line", (figure, pd.DataFrame({"x": [1]})), "A line.")
    page.json("summary", {"value": 1}, "For scripts:")
    values = np.random.default_rng(0).normal(size=394)
    values[7] = np.nan
    taxa = [Unfolding("Blautia", ["Dorea longicatena" if k == 5 else "Blautia obeum"]) for k in range(394)]
    ids = [f"{'long' * 30}-{k}" for k in range(394)]
    page.table("samples", pd.DataFrame({"id": ids, "value": values, "taxon": taxa, "upper": 1e6}), search=True)
    with page.folded("More"):
        page.text("Folded words.")
    page.write()
    return folder


def column(browser, number):
    rows = "[...document.querySelectorAll('tbody tr:not([hidden])')]"
    return browser.execute_script(f"return {rows}.map(row => row.cells[{number}].innerText)")


def search(browser, text):
    box = browser.find_element("tag name", "input")
    box.clear()
    box.send_keys(text)
    return browser.find_element("tag name", "output").text


def test_sorting_shows_the_top_and_puts_gaps_last(browser, read_page, folder):
    read_page(folder)
    for descending in False, True:
        browser.execute_script("document.querySelector('.scroll').scrollTop = 3000")
        browser.find_elements("tag name", "th")[1].click()
        *values, last = column(browser, 1)
        assert (values, last) == (sorted(values, key=float, reverse=descending), "–")
        assert browser.find_element("class name", "scroll").get_property("scrollTop") == 0


def test_searching(browser, read_page, folder):
    assert "394 rows" in read_page(folder)
    assert search(browser, " LONG-393 ") == "1 of 394 rows with “LONG-393”"
    assert search(browser, "zebra") == "No match among 394 rows for “zebra”"
    search(browser, "Dorea_longicatena")
    assert column(browser, 2) == ["Blautia\nDorea longicatena"]


def test_a_search_survives_going_back(browser, read_page, folder):
    read_page(folder)
    search(browser, "long-393")
    browser.execute_script("addEventListener('unload', () => {})")  # Keeps the page out of the back-forward cache.
    browser.get("about:blank")
    browser.back()
    assert browser.find_element("tag name", "input").get_property("value") == "long-393"
    assert WebDriverWait(browser, 5, 0.05).until(lambda _: len(column(browser, 0)) == 1)


def test_printing_keeps_every_row_and_column(browser, read_page, folder):
    assert "Folded words" not in read_page(folder)
    browser.refresh()
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    try:
        browser.execute_script("document.body.style.width = '680px'; dispatchEvent(new Event('beforeprint'))")
        paper, table = (browser.find_element("css selector", name).size for name in (".scroll", "table"))
        assert table["width"] <= paper["width"] <= 680 and table["height"] <= paper["height"]
        assert "Folded words" in browser.find_element("tag name", "main").text
    finally:
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})


def download_all(browser, folder, downloads):
    for name in FILES:
        browser.find_element("css selector", f"a[href='{name}']").click()
        WebDriverWait(browser, 10, 0.05).until(lambda _, name=name: (downloads / name).exists())
        assert browser.find_element("id", "answer").text == "The answer."
    same = [(downloads / name, folder / name) for name in FILES]
    assert WebDriverWait(browser, 10, 0.05).until(lambda _: all(a.read_bytes() == b.read_bytes() for a, b in same))


def test_downloads_from_disk(browser, read_page, folder, downloads):
    read_page(folder)
    download_all(browser, folder, downloads)


@needs_shared
def test_downloads_in_qiime_2_view(browser, folder, downloads):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            worker = SHARED / "toolchain" / "q2view-service-worker.js"
            return str(worker) if path == "/worker.js" else super().translate_path(path)

    (folder / "viewer.html").write_text(VIEWER)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            browser.get(f"http://127.0.0.1:{server.server_port}/viewer.html")
            wait = WebDriverWait(browser, 10, 0.05)
            browser.switch_to.frame(wait.until(lambda _: browser.find_element("tag name", "iframe")))
            wait.until(lambda _: browser.find_element("tag name", "output").text)
            download_all(browser, folder, downloads)
        finally:
            browser.get("about:blank")
            server.shutdown()


def test_no_text_downloads_as_a_formula(tmp_path):
    formulas, harmless = ["=cmd()", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1"], ["-1", "+1.5e3", "-", "a=b", "HIV+"]
    labels = pd.Series(formulas + harmless)
    frame = pd.DataFrame({"=head()": labels, "category": labels.astype("category"), "number": -1.5})
    write_tsv(tmp_path / "labels.tsv", frame)
    written = pd.read_csv(tmp_path / "labels.tsv", sep="\t", dtype=str)
    assert list(written["'=head()"]) == list(written["category"]) == [f"'{text}" for text in formulas] + harmless
    assert set(written["number"]) == {"-1.5"}
