"""The page, in a real browser."""

import os
import re
import shutil
import sys

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

from tinygrad_nlp import explain

HOSTILE = "</script><b>"


@pytest.fixture(scope="module")
def browser(unavailable):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        unavailable("chromium and chromedriver are not on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    for flag in [*flags.split(), "disable-component-update", "disable-sync"]:
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.mark.parametrize("has_graphviz", [True, False])
def test_buttons_and_keys_step_through(browser, worked, tmp_path, monkeypatch, has_graphviz):
    if not has_graphviz:
        monkeypatch.setitem(sys.modules, "pygraphviz", None)
    a, _, loss = worked
    a.name = HOSTILE
    explain.save_html(loss, tmp_path / "page.html", title=HOSTILE)
    browser.get((tmp_path / "page.html").as_uri())

    def find(selector):
        return browser.find_elements("css selector", selector)

    def lit():
        (node,) = find(".node.current")
        return node.get_attribute("textContent")

    assert "ReLU" in lit()
    assert not find("#back")[0].is_enabled()
    assert len(find(".node.waiting")) == 4
    find("#forward")[0].click()
    assert "Add" in lit()
    ActionChains(browser).send_keys(Keys.RIGHT, Keys.RIGHT).perform()
    assert f"Mul({HOSTILE}, b)" in lit()
    assert "return grad * b, grad * a" in find("#source")[0].text
    assert find("#sent")[0].text.splitlines() == [f"to {HOSTILE} 2", "to b 3"]
    assert find(".node.waiting") == []
    ActionChains(browser).send_keys(Keys.LEFT).perform()
    assert find("#position")[0].text == "Step 2 of 3"
    assert find("b") == []
    assert browser.title == HOSTILE
    assert browser.get_log("browser") == []


def test_the_page_loads_nothing_and_leaves_the_graph_usable(worked, tmp_path):
    a, _, loss = worked
    explain.save_html(loss, tmp_path / "page.html")
    assert not re.search(r"(src|href)=|url\(|@import", (tmp_path / "page.html").read_text())
    loss.backward()
    assert a.grad == 2
    with pytest.raises(RuntimeError, match="before backward"):
        explain.save_html(loss, tmp_path / "page.html")
