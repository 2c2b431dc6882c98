"""Headless Chromium, and the daemon's page in it."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys

from daemon import wait_until
from program import require


def start_browser(*flags):
    require(shutil.which("chromium") and shutil.which("chromedriver"),
            "chromium and chromium-driver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("--headless", "--disable-gpu", "--disable-quic",
                 "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync",
                 "--window-size=1200,1000", *flags):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options=options,
                            service=Service(shutil.which("chromedriver")))


class Page:
    def __init__(self, browser, daemon, token=True, remember=False):
        self.browser = browser
        browser.get("about:blank")
        origin = f"http://127.0.0.1:{daemon.port}"
        if not remember:  # Another test's daemon may have had this port.
            browser.execute_cdp_cmd("Storage.clearDataForOrigin", {
                "origin": origin, "storageTypes": "all"})
        browser.get(origin + (f"/#token={daemon.token()}" if token else "/"))
        self.shows("#state", "Readiness")

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".map(each => each.textContent)", selector)

    def shows(self, selector, text):
        return wait_until(
            lambda: text in (shown := " ".join(self.texts(selector)))
            and shown)

    def paste(self, text):
        self.find("#clear").click()
        self.find("#text").click()
        self.browser.execute_cdp_cmd("Input.insertText", {"text": text})

    def teach(self, label):
        self.find("#other").send_keys(label, Keys.ENTER)

    def press(self, *keys):
        """Types wherever the focus is."""
        webdriver.ActionChains(self.browser, duration=0).send_keys(
            *keys).perform()

    def choices(self):
        return self.texts("#choices button")
