import numpy as np
import pytest
from selenium.webdriver import Keys

import tinygrad_nlp as torch
from tests.browsers import PageReader, start_browser
from tinygrad_nlp import explain


@pytest.fixture
def worked():
    """loss = relu(a * b + d), for a = 3, b = 2 and a constant d."""
    a, b = (torch.tensor(value, requires_grad=True) for value in (3.0, 2.0))
    d = torch.tensor(-1.0)
    loss = (a * b + d).relu()
    explain.name(a=a, b=b, d=d, loss=loss)
    return a, b, loss


@pytest.fixture(
    scope="session", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)]
)
def browser(request, unavailable):
    with start_browser(request.param, unavailable) as browser:
        yield browser


class Reader(PageReader):
    def search(self, word):
        self.all("#search")[0].clear()
        self.all("#search")[0].send_keys(word, Keys.ENTER)

    def map(self, within, number=0):
        """A heat map's column headings, row headings and numbers."""
        cells = "return [...arguments[0].rows].map(r => [...r.cells].map(c => c.textContent))"
        top, *rows = self.browser.execute_script(cells, self.all(f"{within} .map")[number])
        left = len(top) > 0 and top[0] == ""
        return top[left:], [row[0] for row in rows], np.array([r[left:] for r in rows], float)


@pytest.fixture
def read(browser, tmp_path):
    """Opens the page of a loss. Only Chromium can play a dark phone, and has a log of errors."""
    is_chromium = browser.name == "chrome"

    def open_page(loss=None, phone=False, **options):
        size = {"width": 390, "height": 700} if phone else {"width": 1280, "height": 800}
        if is_chromium:
            metrics = {**size, "deviceScaleFactor": 1, "mobile": phone}
            browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
            scheme = [{"name": "prefers-color-scheme", "value": "dark" if phone else "light"}]
            browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": scheme})
        else:
            browser.set_window_size(size["width"], size["height"] + 90)  # for its toolbars
        if loss is not None:
            explain.save_html(loss, tmp_path / "page.html", **options)
        browser.get("about:blank")
        browser.get((tmp_path / "page.html").as_uri())
        return Reader(browser)

    yield open_page
    assert not is_chromium or browser.get_log("browser") == []
