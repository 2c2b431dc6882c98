"""Chromium as the oracle for the words that HTML shows.

As a script, it reports how far Tamis agrees on the messages (with an HTML
part) and .html files that it is given.
"""

import argparse
import base64
import contextlib
import email
import json
import re
import subprocess
import tempfile
from pathlib import Path

from page import start_browser
from program import PROGRAM

WIDTH = 1000
MAX_HEIGHT = 15000
# The frames inherit this policy, so nothing in a page can fetch anything.
HOLDER = ("data:text/html,<!doctype html><meta http-equiv="
          "Content-Security-Policy content=\"default-src 'none'; "
          "style-src 'unsafe-inline'\"><body style='margin:0'>")


@contextlib.contextmanager
def offline_browser():
    with start_browser("--no-proxy-server", "--hide-scrollbars",
                       "--host-resolver-rules=MAP * ~NOTFOUND") as browser:
        browser.set_script_timeout(300)
        browser.get(HOLDER)
        browser.execute_script(Path(__file__).with_suffix(".js").read_text())
        yield browser


def shown_texts(browser, pages):
    """The text that Chromium paints legibly, or None for too long a page."""
    def resize(height):
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": WIDTH, "height": height, "deviceScaleFactor": 1,
            "mobile": False})

    def screenshot():
        return browser.execute_cdp_cmd(
            "Page.captureScreenshot", {"optimizeForSpeed": True})["data"]

    height = browser.execute_script("return showPages(...arguments)", pages,
                                    WIDTH, MAX_HEIGHT)
    if height >= MAX_HEIGHT:
        half = len(pages) // 2
        return [None] if half == 0 else (shown_texts(browser, pages[:half])
                                         + shown_texts(browser, pages[half:]))
    resize(height)
    with_ink = screenshot()
    browser.execute_script("eraseText()")
    return browser.execute_script("return inkedText(...arguments)", with_ink,
                                  screenshot())


def words_read(kind, texts, program=PROGRAM):
    """The words of each text, as the body of a text/`kind` message."""
    head = (f"Content-Type: text/{kind}; charset=utf-8\n"
            "Content-Transfer-Encoding: base64\n\n").encode()
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{i}.eml") for i in range(len(texts))]
        for path, text in zip(paths, texts):
            path.write_bytes(head + base64.encodebytes(text.encode()))
        output = subprocess.run(
            [program, "tokens", "--profile", "text", "--ngrams", "1", *paths],
            stdout=subprocess.PIPE, check=True).stdout
    return [set(filter(re.compile(r"\w+").fullmatch,
                       json.loads(line)["features"]))
            for line in output.splitlines()]


def page_in(path):
    """A file's HTML, or that of a message's first HTML part, or None."""
    if path.suffix == ".html":
        return path.read_text()
    for part in email.message_from_bytes(path.read_bytes()).walk():
        if part.get_content_type() == "text/html":
            content = part.get_payload(decode=True)
            try:
                return content.decode(part.get_content_charset("utf-8"))
            except (LookupError, UnicodeError):
                return content.decode("windows-1252", errors="replace")
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--tamis", type=Path, default=PROGRAM)
    options = parser.parse_args()
    pages = {path: page for path in options.paths if (page := page_in(path))}
    with offline_browser() as browser:
        texts = {path: shown_texts(browser, [page])[0]
                 for path, page in pages.items()}
    paths = [path for path in pages if texts[path] is not None]
    shown = words_read("plain", [texts[p] for p in paths], options.tamis)
    read = words_read("html", [pages[p] for p in paths], options.tamis)
    for path, theirs, ours in zip(paths, shown, read):
        if theirs != ours:
            print(f"{path}: only shown {sorted(theirs - ours)[:10]}, "
                  f"only read {sorted(ours - theirs)[:10]}")
    both = sum(len(theirs & ours) for theirs, ours in zip(shown, read))
    print(f"{len(paths)} pages, besides {len(pages) - len(paths)} too long; "
          f"{sum(map(set.__eq__, shown, read))} agree in every word\n"
          f"shown words that are read: {both / sum(map(len, shown)):.2%}\n"
          f"read words that are shown: {both / sum(map(len, read)):.2%}")


if __name__ == "__main__":
    main()
