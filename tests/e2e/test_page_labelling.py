"""Labelling a file on the daemon's page, in headless Chromium."""

import collections
import csv
import io
import itertools
import random

import openpyxl
import pytest
from selenium import webdriver
from selenium.webdriver.common.keys import Keys

import samples
from daemon import Daemon, wait_until
from page import Page

# They are full of the letters and digits that could be taken for commands.
INTENTS = ["_".join(words) for words in itertools.product(
    "undo skip us_1 refund top_up pin status".split(),
    "issue used success unsure lost stolen late fee2 limit card cash".split())]


class Labeller(Page):
    def open(self, file):
        self.find("#many").send_keys(str(file))
        self.shows("#try-title", file.name)
        self.settle()

    def settle(self):
        """Waits for the last command, and gives the text then shown."""
        return wait_until(lambda: self.browser.execute_script("""
            const find = (id) => document.getElementById(id);
            return find("playground").ariaBusy === "false"
                && find("queue-state").textContent && [find("text").value];
            """))[0]

    def enter(self, *keys):
        self.press(*keys)
        return self.settle()

    def undo(self):
        webdriver.ActionChains(self.browser).key_down(Keys.CONTROL).send_keys(
            "z").key_up(Keys.CONTROL).perform()
        return self.settle()

    def reload(self):
        self.browser.refresh()
        return self.settle()

    def download(self, file):
        self.browser.execute_cdp_cmd("Browser.setDownloadBehavior", {
            "behavior": "allow", "downloadPath": str(file.parent)})
        self.find("#download").click()
        wait_until(file.exists)
        return list(csv.DictReader(io.StringIO(
            file.read_bytes().decode("utf-8-sig"))))


def write_csv(tamis, name, rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return tamis.write(name, text.getvalue())


def reviews(tamis, count, row_id=None):
    """A file, and the label of each of its texts."""
    truth = {samples.sentence(label, number): label
             for label in ("pos", "neg") for number in range(count // 2)}
    return write_csv(tamis, "todo.csv", [("id", "text")] + [
        (row_id or f"r{number}", text)
        for number, text in enumerate(truth)]), truth


@pytest.fixture
def daemon(tamis):
    tamis("init", "-m", "model")
    with Daemon(tamis, "-m", "model") as daemon:
        yield daemon


def test_200_rows_get_77_labels_by_keyboard(tamis, daemon, browser):
    truth = {f"about {label} number {number}": label for number, label
             in zip(range(205), itertools.cycle(INTENTS))}
    file = write_csv(tamis, "todo.csv", [["text"]] + [[t] for t in truth])
    rng = random.Random(1)
    page = Labeller(browser, daemon)
    page.open(file)
    text, given, skipped = page.settle(), {}, set()
    while len(given) < 200:
        assert text not in given and text not in skipped
        if len(given) % 50 == 10 and len(skipped) <= len(given) // 50:
            skipped.add(text)
            text = page.enter(Keys.ARROW_RIGHT)
            continue
        label = truth[text]
        if label in given.values():
            keys = [label.replace("_", rng.choice("_ ")), Keys.ENTER]
        else:  # A new label is the last choice.
            keys = [label, Keys.ARROW_UP, Keys.ENTER]
        given[text] = label
        last, text = text, page.enter(*keys)
        if len(given) == 70:
            text = page.reload()
        elif len(given) == 140:
            page.press(Keys.ESCAPE)
            page = Labeller(browser, daemon, remember=True)
            page.shows("#unfinished", "todo.csv (140 labelled)")
            page.find("#unfinished button").send_keys(Keys.ENTER)
            page.settle()
            assert page.undo() == last
            receipt = page.shows("#receipt", f"Took back {label} for row")
            assert last in receipt
            assert sum(tamis.info()["lessons"].values()) == 139
            text = page.enter(*keys)
    page.shows("#queue-state", "200 labelled and 4 skipped, of 205")
    lessons = tamis.info()["lessons"]
    assert lessons == collections.Counter(given.values())
    assert len(lessons) == 77

    rows = page.download(tamis.folder / "todo-labelled.csv")
    assert {row["text"]: row["label"] for row in rows} == given
    tamis("learn", "-m", "model", "todo-labelled.csv")
    assert tamis.info()["lessons"] == lessons


def test_number_keys_keep_their_labels(tamis, daemon, browser):
    page = Labeller(browser, daemon)
    page.open(reviews(tamis, 12)[0])
    for label in ("super", "usual", "awful"):
        page.enter(label, Keys.ENTER, Keys.ENTER)
    page.reload()
    assert page.choices() == ["1 super", "2 usual", "3 awful"]
    page.find("#try-title").click()  # The focus leaves the field.
    page.enter("us", Keys.ENTER)
    page.enter("3")
    page.enter(Keys.ENTER)  # One too many does nothing.
    assert tamis.info()["lessons"] == {"super": 1, "usual": 2, "awful": 2}
    for _ in range(2):  # Where a label starts with a digit, digits are text.
        page.enter("5 stars", Keys.ARROW_UP, Keys.ENTER)
    page.enter("1 star", Keys.ARROW_UP, Keys.ENTER)
    assert tamis.info()["lessons"] == {
        "super": 1, "usual": 2, "awful": 2, "5 stars": 2, "1 star": 1}


def test_skips_are_of_one_row_and_are_undone_in_turn(tamis, daemon, browser):
    file, truth = reviews(tamis, 24, row_id="same")
    page = Labeller(browser, daemon)
    page.open(file)
    first = page.settle()
    second = page.enter("pos", Keys.ENTER, Keys.ENTER)
    page.enter(Keys.ARROW_RIGHT)
    assert page.undo() == second
    page.shows("#receipt", "Took back a skip")
    assert tamis.info()["lessons"] == {"pos": 1}

    seen, text = {first}, second
    while text:
        assert text not in seen
        seen.add(text)
        text = page.enter(Keys.ARROW_RIGHT)
    assert seen == set(truth)
    assert page.reload() == ""
    page.shows("#queue-state", "23 skipped, of 24. Nothing is left")
    page.find("#unskip").click()
    assert page.settle() in seen - {first}


def test_a_failure_never_labels_a_row_unseen(tamis, daemon, browser):
    page = Labeller(browser, daemon)
    page.open(reviews(tamis, 24)[0])
    # The daemon acts on the request, and its reply is lost.
    browser.execute_script("""
        const real = fetch;
        window.fetch = async (path, init) => {
            const response = await real(path, init);
            if (path === window.lose) throw new Error("lost");
            return response;
        };""")
    page.enter("pos", Keys.ENTER, Keys.ENTER)
    text = page.settle()
    browser.execute_script("window.lose = 'v1/learn'")
    assert page.enter("neg", Keys.ENTER, Keys.ENTER) == text
    page.shows("#receipt", "did not work")
    browser.execute_script("window.lose = 'v1/suggest'")
    assert page.enter("1") != text
    assert page.undo() == text
    assert tamis.info()["lessons"] == {"pos": 1}

    for _ in range(9):
        text = page.enter("1")
    assert text == ""
    page.shows("#receipt", "no next row yet")
    page.enter("1")
    browser.execute_script("window.lose = ''")
    assert page.enter(Keys.ENTER) != ""
    assert tamis.info()["lessons"] == {"pos": 10}


def test_rows_count_once_and_stay_text(tamis, daemon, browser):
    texts = ["=HYPERLINK(\"x\")", "+1 great", "@sam; -2+3", "'=quoted",
             "two\nlines, \u00e9 \u597d"]
    rows = [(f"=T{number}", text) for number, text in enumerate(texts)]
    page = Labeller(browser, daemon)
    page.open(write_csv(tamis, "todo.csv", [("id", "text"), *rows]))
    page.enter("=bad", Keys.ENTER, Keys.ENTER)
    while page.enter("1"):
        pass
    saved = page.download(tamis.folder / "todo-labelled.csv")
    assert len(saved) == len(texts)
    assert not any(cell[0] in "=+-@" for row in saved for cell in row.values())
    own = write_csv(tamis, "own.csv", [("id", "text", "label")] + [
        (*row, "=bad") for row in rows])
    for file in ("todo-labelled.csv", own):
        assert "5 known" in tamis("learn", "-m", "model", file).err
    assert tamis.info()["lessons"] == {"=bad": 5}


@pytest.mark.parametrize("encoding, text", [
    ("windows-1252", "tr\u00e8s bien"), ("gbk", "\u5f88\u597d\u5403")])
def test_the_page_has_fields_for_its_advice(tamis, daemon, browser, encoding,
                                            text):
    page = Labeller(browser, daemon)
    page.open(tamis.write("a.csv", f"n;body\n1;{text}\n".encode(encoding)))
    assert "--" not in page.shows("#receipt", "[Text column]")
    page.enter("body", Keys.ENTER)
    assert "--" not in page.shows("#queue-warnings", "[Encoding]")
    page.enter(encoding, Keys.ENTER)
    assert page.settle() == page.reload() == text


def test_a_new_export_of_the_same_name_is_another_file(tamis, daemon, browser):
    rows = [[f"old text {number}"] for number in range(6)]
    page = Labeller(browser, daemon)
    page.open(write_csv(tamis, "todo.csv", [["text"]] + rows))
    first = page.settle()
    second = page.enter("pos", Keys.ENTER, Keys.ENTER)
    page.enter("neg", Keys.ENTER, Keys.ENTER)
    page.press(Keys.ESCAPE)
    page.shows("#unfinished", "todo.csv (2 labelled)")

    grown = write_csv(tamis, "todo.csv", [["text"], ["a new one"]] + rows * 2)
    page.find("#many").send_keys(str(grown))
    page.shows("#try-title", "todo (2).csv")
    page.settle()
    page.undo()
    page.shows("#receipt", "nothing to undo")
    file = tamis.folder / "todo (2)-labelled.csv"
    assert sorted(tuple(row.values()) for row in page.download(file)) == [
        ("", "neg", second), ("", "pos", first)]
    tamis("learn", "-m", "model", "--only-new", file)
    assert tamis.info()["lessons"] == {"neg": 1, "pos": 1}


def test_two_people_share_a_file(tamis, daemon, browser):
    file, truth = reviews(tamis, 20)
    tabs, seen = [browser.current_window_handle], []
    page = Labeller(browser, daemon)
    page.open(file)
    browser.switch_to.new_window("tab")
    try:
        tabs.append(browser.current_window_handle)
        Labeller(browser, daemon).open(file)
        for tab, label in zip(tabs, ("ann", "bob")):
            browser.switch_to.window(tab)
            seen.append(page.settle())
            seen.append(page.enter(label, Keys.ENTER, Keys.ENTER))
            seen += [page.enter(label, Keys.ENTER) for _ in range(8)]
        assert sorted(seen) == sorted(truth)

        # Only the other's last row is left, so now both have it.
        assert page.enter("bob", Keys.ENTER) == seen[9]
        page.enter("bob", Keys.ENTER)
    finally:
        browser.close()
        browser.switch_to.window(tabs[0])
    page.enter("ann", Keys.ENTER)
    page.shows("#receipt", "replaces somebody else's bob")
    page.undo()
    assert tamis.info()["lessons"] == {"ann": 9, "bob": 11}


def test_a_long_text_opens_at_its_top(tamis, daemon, browser):
    page = Labeller(browser, daemon)
    page.open(write_csv(tamis, "a.csv", [["text"]] + [
        [samples.sentence("pos", number, 900)] for number in range(2)]))
    page.press(Keys.PAGE_DOWN)
    assert page.find("#text").get_property("scrollTop") > 0
    page.enter(Keys.ARROW_RIGHT)
    assert page.find("#text").get_property("scrollTop") == 0


def test_a_workbook_s_sheet_is_labelled(tamis, daemon, browser):
    book = openpyxl.Workbook()
    for sheet, text in [(book.active, "cover"), (book.create_sheet("Q"), "x")]:
        sheet.append(["id", "text"])
        sheet.append([7, text])
    book.save(tamis.folder / "a.xlsx")
    page = Labeller(browser, daemon)
    page.open(tamis.folder / "a.xlsx")
    assert page.settle() == "cover"
    browser.execute_script("document.getElementById('reading').open = true")
    page.find("[name=sheet]").send_keys("Q", Keys.ENTER)
    assert page.settle() == "x"
    page.enter("pos", Keys.ENTER, Keys.ENTER)
    assert page.download(tamis.folder / "a-labelled.csv") == [
        {"id": "7", "label": "pos", "text": "x"}]


def test_a_row_gets_several_labels_or_none(tamis, browser):
    tamis("init", "-m", "model", "--multi-label", "--labels", "joy,pride,fear")
    with Daemon(tamis, "-m", "model") as daemon:
        page = Labeller(browser, daemon)
        page.open(reviews(tamis, 6)[0])
        assert page.choices() == ["1 fear", "2 joy", "3 pride",
                                  "No label applies"]
        both = page.settle()
        assert page.enter("jo,31", Keys.BACKSPACE) == both
        assert page.texts("#chosen button") == ["joy \u00d7", "pride \u00d7"]
        none = page.enter(Keys.ENTER)
        assert page.enter(Keys.ENTER) == none != both
        one = page.enter(Keys.ARROW_UP, Keys.ENTER)
        page.enter("23", Keys.ENTER)
        assert page.undo() == one
        page.shows("#receipt", "Took back joy, pride for row")
        page.enter("1", Keys.ENTER)
        rows = page.download(tamis.folder / "todo-labelled.csv")
    assert {row["text"]: row["label"] for row in rows} == {
        both: "joy,pride", none: "", one: "fear"}
    tamis("learn", "-m", "model", "todo-labelled.csv")
    assert tamis.info()["lessons"] == {"fear": 1, "joy": 1, "pride": 1}


@pytest.mark.parametrize("words", [
    ("--kind", "table"), ("--feature-column", "price")])
def test_columns_are_shown_learned_and_downloaded(tamis, browser, words):
    tamis("learn", "-m", "model", *words, tamis.write(
        "a.csv", "label,text,price\npos,fine,1.5\nneg,poor,2.5\n"))
    with Daemon(tamis, "-m", "model") as daemon:
        page = Labeller(browser, daemon)
        page.open(tamis.write("todo.csv", "text;price\nso so;9,25\n"))
        assert page.find("[name=price]").get_property("value") == "9,25"
        page.enter("2")
        [row] = page.download(tamis.folder / "todo-labelled.csv")
    assert row == {"id": "1", "label": "pos", "text": "so so", "price": "9,25"}
    assert "1 known" in tamis("learn", "-m", "model", "todo-labelled.csv").err


def test_a_mailbox_is_labelled(tamis, browser):
    samples.learn_mail(tamis)
    box = tamis.write("new.mbox", samples.mbox("spam", range(200, 203)))
    with Daemon(tamis, "-m", "model") as daemon:
        page = Labeller(browser, daemon)
        page.open(box)
        for _ in range(3):
            assert "example.net" not in wait_until(page.settle)  # No headers.
            page.enter("2")
        rows = page.download(tamis.folder / "new-labelled.csv")
    assert rows == [{"id": f"new.mbox:{number}", "label": "spam"}
                    for number in (1, 2, 3)]
    assert "3 known" in tamis("learn", "-m", "model", "--label", "spam",
                              box).err
