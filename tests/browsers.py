"""Starting a browser for Selenium, and reading a page in it."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait


def chromium(program, driver):
    options = webdriver.ChromeOptions()
    options.binary_location = program
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    for flag in [*flags.split(), "disable-component-update", "disable-sync"]:
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def firefox(program, driver):
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)  # the page needs no network
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


BROWSERS = {
    "chromium": (chromium, "chromium", "chromedriver"),
    "firefox": (firefox, "firefox", "geckodriver"),
}


def start_browser(name, unavailable):
    start, *programs = BROWSERS[name]
    paths = [shutil.which(program) for program in programs]
    if not all(paths):
        unavailable(f"a browser is missing: put {' and '.join(programs)} on the PATH")
    return start(*paths)


class PageReader:
    patience = 10  # seconds

    def __init__(self, browser):
        self.browser = browser

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def texts(self, selector):
        return [element.get_attribute("textContent") for element in self.all(selector)]

    def text(self, selector):
        return self.all(selector)[0].text

    def click(self, selector, containing=""):
        next(each for each in self.all(selector) if containing in each.text).click()

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def wait_until(self, condition):
        WebDriverWait(self.browser, self.patience, poll_frequency=0.05).until(lambda _: condition())
