"""The daemon's page, in headless Chromium."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys

import samples
from daemon import Daemon, wait_until
from program import require

HOSTILE = ('<img src="/planted" onerror="window.pwned=1">'
           "<script>window.pwned=1</script>")


@pytest.fixture(scope="module")
def browser():
    require(shutil.which("chromium") and shutil.which("chromedriver"),
            "chromium and chromium-driver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("--headless", "--disable-gpu", "--disable-quic",
                 "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync",
                 "--window-size=1200,1000"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    driver = webdriver.Chrome(options=options,
                              service=Service(shutil.which("chromedriver")))
    yield driver
    driver.quit()


class Page:
    def __init__(self, browser, daemon, token=True):
        self.browser = browser
        browser.get(f"http://127.0.0.1:{daemon.port}/"
                    + (f"#token={daemon.token()}" if token else ""))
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


def test_score_teach_and_undo_by_keyboard(tamis, browser):
    samples.learn_reviews(tamis)
    before = tamis.info()["digest"]
    with Daemon(tamis, "-m", "model") as daemon:
        page = Page(browser, daemon)
        assert "token" not in browser.current_url
        page.find("#text").send_keys("a lovely and superb zzyzx")
        page.shows("mark.for", "superb")
        assert page.texts("#verdict")[0].startswith("pos, ")
        assert "zzyzx" not in page.texts("mark")

        # Past "Open" and "Clear" is the button of the first label.
        webdriver.ActionChains(browser).send_keys(
            Keys.TAB * 3, Keys.ENTER).perform()
        receipt = page.shows("#receipt", "learned as neg")
        low, high = (float(figure.strip(" %"))
                     for figure in receipt.split(":")[1].split("\u2192"))
        assert low < high
        assert tamis.info()["lessons"] == {"neg": 61, "pos": 60}

        page.find("#undo").send_keys(Keys.ENTER)
        page.shows("#receipt", f"{high:.1f}% \u2192 {low:.1f}%")
        assert tamis.info()["digest"] == before
        page.shows("#latency", "up to")


def test_a_batch_is_undone_only_with_the_token(tamis, browser):
    samples.learn_reviews(tamis)
    with Daemon(tamis, "-m", "model") as daemon:
        page = Page(browser, daemon, token=False)

        def undo():
            page.find("#batches button").click()
            browser.switch_to.alert.accept()

        undo()
        page.shows("#problem", "needs the token")
        assert tamis.info()["lessons"] == {"neg": 60, "pos": 60}
        page.find("#token").send_keys(daemon.token())
        undo()
        page.shows("#state", "not ready")
        assert tamis.info()["lessons"] == {}


def test_markup_in_mail_labels_and_batches_stays_text(tamis, browser):
    samples.learn_mail(tamis)
    tamis("learn", "-m", "model", "--label", HOSTILE, "--batch", HOSTILE, "-",
          stdin=samples.message("spam", 900))
    message = tamis.write("hostile.eml", (
        f"Subject: {HOSTILE}\nContent-Type: text/html\n\n{HOSTILE}"
        "<b>free lottery prize</b> &lt;script&gt;window.pwned=1"))
    with Daemon(tamis, "-m", "model") as daemon:
        page = Page(browser, daemon)
        page.find("#file").send_keys(str(message))
        page.shows("mark", "lottery")
        shown = page.find("#text").get_property("value")
        assert shown.startswith(HOSTILE) and "<script>window" in shown
        page.shows("#batches", HOSTILE)
        page.shows("#labels", HOSTILE)
        assert page.texts("body img, body script, body b") == []
        assert browser.execute_script("return window.pwned") is None
        origin = f"http://127.0.0.1:{daemon.port}/"
        for url in browser.execute_script(
                "return performance.getEntriesByType('resource')"
                ".map(each => each.name)"):
            assert url.startswith(origin) and "planted" not in url


def test_a_table_row_on_a_phone_in_dark_mode(tamis, browser):
    tamis("learn", "-m", "model", "--kind", "table", tamis.write(
        "fruit.csv", "weight,colour,label\n150,red,apple\n160,green,apple\n"
        "155,red,apple\n5,red,cherry\n6,red,cherry\n7,black,cherry\n"))
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True})
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
        "features": [{"name": "prefers-color-scheme", "value": "dark"}]})
    try:
        with Daemon(tamis, "-m", "model") as daemon:
            page = Page(browser, daemon)
            page.find("[name=weight]").send_keys("6")
            page.shows("#verdict", "cherry")
            page.shows("#why", "weight=6")
            assert browser.execute_script(
                "return document.documentElement.scrollWidth") == 360
            assert page.find("body").value_of_css_property(
                "background-color") == "rgba(17, 21, 28, 1)"
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {})
