"""What a person does on the playground's page."""

import base64
import gzip
from contextlib import contextmanager

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from tests.browsers import PageReader

FOLDER = "some/course/playground"


def link_to(code):
    return "#program=" + base64.urlsafe_b64encode(gzip.compress(code.encode())).decode().strip("=")


class Visitor(PageReader):
    patience = 180

    def __init__(self, browser, server, downloads):
        super().__init__(browser)
        self.server, self.downloads = server, downloads
        self.url = f"{server.url}/{FOLDER}/"
        self._tell("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(downloads))

    def start_afresh(self):
        self.browser.get("about:blank")
        self._tell("Storage.clearDataForOrigin", origin=self.server.url, storageTypes="all")
        self._tell("Network.clearBrowserCache")
        self.resize(1366, 768)
        self.browser.get_log("browser")
        self.server.asked.clear()

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self._tell("Emulation.setDeviceMetricsOverride", **size)

    def open(self, place=""):
        self.browser.get(self.url + place)

    def state(self, selector):
        return self.all(selector)[0].get_attribute("data-state")

    def saved(self):
        stored = self.browser.execute_script("return {...localStorage}")
        return {key.removeprefix("tinygrad-nlp/"): value for key, value in stored.items()}

    def with_control(self, key):
        keys = ActionChains(self.browser).key_down(Keys.CONTROL).send_keys(key)
        keys.key_up(Keys.CONTROL).perform()

    def write(self, code, editor="#editor"):
        """Paste it over all that the editor has."""
        content = self.all(f"{editor} .cm-content")[0]
        self.browser.execute_script("arguments[0].focus()", content)
        self.with_control("a")
        paste = """const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", arguments[1]);
            arguments[0].dispatchEvent(new ClipboardEvent("paste", {clipboardData}));"""
        self.browser.execute_script(paste, content, code)

    def run(self, code=None):
        if code is not None:
            self.write(code)
        self.click("#run")
        return self.result()

    def result(self):
        self.wait_until(lambda: self.state("#status") != "busy")
        return self.output()

    def output(self):
        return self.texts("#output")[0]

    def choose_example(self, title):
        Select(self.all("#examples")[0]).select_by_visible_text(title)

    def answer(self, button):
        self.wait_until(lambda: self.all("#question[open]"))
        question = self.text("#question-text")
        self.click("#question button", button)
        return question

    def notice(self, containing):
        self.wait_until(lambda: containing in self.text("#notices"))
        return self.text("#notices")

    def give(self, chooser, *paths):
        self.all(chooser)[0].send_keys("\n".join(map(str, paths)))

    def download(self, button, name):
        self.click(button)
        self.wait_until((self.downloads / name).exists)
        return self.downloads / name

    def grade(self, button="#grade"):
        self.click(button)
        self.wait_until(lambda: not self.all("#stop-grading:enabled"))
        return self.text("#verdict")

    @contextmanager
    def in_stepper(self):
        self.browser.switch_to.frame(self.all("#frame iframe")[0])
        try:
            yield
        finally:
            self.browser.switch_to.default_content()

    def _tell(self, command, **settings):
        self.browser.execute_cdp_cmd(command, settings)
