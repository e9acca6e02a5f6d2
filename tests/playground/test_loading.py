"""The first visit: what is downloaded, what it shows, and what it says when that fails."""

import re

import pytest
from selenium.webdriver import ActionChains, Keys

from tests.conftest import ROOT
from tests.playground.visitor import FOLDER

pytestmark = pytest.mark.slow


def test_a_first_visit_gives_a_result_and_asks_only_for_its_own_files(visitor, server):
    visitor.open()
    assert visitor.result().startswith("step 0: loss 1.1711\n")  # -log(sigmoid(-0.8))
    with visitor.in_stepper():
        visitor.wait_until(lambda: visitor.text("#where") == "Backward 1 of 5")
        visitor.click("#forward")
        assert "main.py:13: loss = -torch.log(p_yes)" in visitor.text("#panel")
        last_arrow, box_before = visitor.all("#edges path")[-1], visitor.all(".op")[-2]
        assert last_arrow.location["y"] > box_before.location["y"]

    built = server.folder / FOLDER
    files = [path for path in built.rglob("*.*") if path.name != "licences.txt"]
    asked = [path.partition("?")[0].removeprefix(f"/{FOLDER}/") for path in server.asked]
    assert sorted(built / (path or "index.html") for path in asked) == sorted(files)
    assert sum(path.stat().st_size for path in files) < 15e6
    fetched = "return performance.getEntriesByType('resource').map((entry) => entry.name)"
    assert all(url.startswith(visitor.url) for url in visitor.browser.execute_script(fetched))
    assert visitor.browser.get_log("browser") == []  # a request that the policy blocks is logged


def test_the_licences_of_what_it_holds_are_there(server):
    text = (server.folder / FOLDER / "licences.txt").read_text("utf-8")
    for name in "pyodide ", "Python Software", "NumPy Developers", "@codemirror/view ", "fflate ":
        assert name in text


def test_the_page_quotes_the_measured_slowdown():
    results = (ROOT / "docs/results.md").read_text("utf-8").partition("## In the browser")[2]
    ratios = [int(n) for n in re.findall(r"^\| A step of .* (\d+) \|$", results, re.MULTILINE)]
    page = (ROOT / "docs/playground/index.html").read_text("utf-8")
    assert f"{min(ratios)} to {max(ratios)} times slower" in page


def test_a_failed_download_is_explained_and_can_be_tried_again(visitor, server):
    server.replaced["packages.zip"] = None
    visitor.open("#course")
    visitor.wait_until(lambda: visitor.state("#loading") == "failed")
    assert "The server answered 404 for runtime/packages.zip" in visitor.text("#loading")

    server.replaced["packages.zip"] = b"<p>Sign in to use this network</p>"
    visitor.click("#retry")
    visitor.wait_until(lambda: "the file is damaged" in visitor.text("#loading"))

    server.replaced.clear()
    visitor.click("#retry")
    assert "Python" in visitor.text("#loading-text")
    assert visitor.all("#loading-bar")[0].is_displayed()
    visitor.wait_until(lambda: visitor.state("#loading") == "ready")


def test_opened_as_a_file_it_says_to_serve_it(visitor, server):
    visitor.browser.get((server.folder / FOLDER / "index.html").as_uri())
    visitor.wait_until(lambda: "Serve this folder" in visitor.text("#loading"))


def test_the_keyboard_passes_through_the_editor_and_can_leave_it(visitor, server):
    server.replaced["runtime/"] = None  # Python is not needed
    visitor.open()
    focused = "return document.activeElement.id || document.activeElement.ariaLabel"
    visitor.browser.execute_script("document.getElementById('share').focus()")
    visitor.press(Keys.TAB)
    assert visitor.browser.execute_script(focused) == "The program"
    visitor.press(Keys.TAB)
    assert visitor.browser.execute_script(focused) != "The program"
    assert "main.py" not in visitor.saved()

    visitor.write("x")
    visitor.press("y", Keys.TAB, Keys.ESCAPE, Keys.TAB)
    assert visitor.saved()["main.py"] == "    xy"
    assert visitor.browser.execute_script(focused) != "The program"


def test_the_divider_moves_by_keyboard_and_by_pointer(visitor, server):
    server.replaced["runtime/"] = None
    visitor.open()
    code, divider = visitor.all("#code")[0], visitor.all("#divider")[0]
    before = code.size["width"]
    divider.send_keys(Keys.RIGHT)
    assert code.size["width"] > before + 40
    ActionChains(visitor.browser).drag_and_drop_by_offset(divider, -200, 0).perform()
    assert code.size["width"] < before - 100


@pytest.mark.parametrize("place", ["#code", "#course"])
def test_it_fits_the_width_of_tablets_and_phones(visitor, server, place):
    server.replaced["runtime/"] = None
    visitor.open(place)
    spill = """return Math.max(...[...document.querySelectorAll("html, main, .toolbar")]
        .map((box) => box.scrollWidth - box.clientWidth))"""
    for size in (1180, 820), (820, 1180), (390, 800):
        visitor.resize(*size)
        assert visitor.browser.execute_script(spill) == 0
