"""The daemon's page, in headless Chromium."""

import json
import re
import signal
from unittest import mock

import pytest
from selenium import webdriver
from selenium.webdriver.common.keys import Keys

import samples
from daemon import Daemon, wait_until
from page import Page

HOSTILE = ('<img src="/planted" onerror="window.pwned=1">'
           "<script>window.pwned=1</script>")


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
        daemon.ask({"text": "dull"})
        page.shows("#latency", "up to")

        # Past "Open" and "Clear" is the label's field.
        page.press(Keys.TAB * 3, "1")
        receipt = page.shows("#receipt", "learned as neg")
        low, high = (float(figure.strip(" %"))
                     for figure in receipt.split(":")[1].split("\u2192"))
        assert low < high
        assert tamis.info()["lessons"] == {"neg": 61, "pos": 60}

        page.find("#undo").send_keys(Keys.ENTER)
        page.shows("#receipt", f"{high:.1f}% \u2192 {low:.1f}%")
        assert tamis.info()["digest"] == before


def test_a_batch_is_undone_only_with_the_token(tamis, browser):
    samples.learn_reviews(tamis)
    with Daemon(tamis, "-m", "model") as daemon:
        page = Page(browser, daemon, token=False)

        def undo():
            page.find("#batches button").click()
            browser.switch_to.alert.accept()

        undo()
        assert "link" not in page.shows("#batches .failed", "needs the token")
        page.find("#token").send_keys("guess")
        undo()
        page.shows("#batches .failed", "token is wrong")
        assert tamis.info()["lessons"] == {"neg": 60, "pos": 60}
        browser.get(f"{browser.current_url}#token={daemon.token()}")
        wait_until(lambda: "token" not in browser.current_url)
        undo()
        page.shows("#state", "not ready")
        assert tamis.info()["lessons"] == {}


def test_unlabelled_texts_are_shown_and_undone_on_consent(tamis, browser):
    samples.learn_reviews(tamis)
    tamis("learn", "-m", "model", "--unlabelled", "-", stdin="".join(
        samples.sentence("pos", 500 + number) + "\n" for number in range(9)))
    with Daemon(tamis, "-m", "model") as daemon:
        page = Page(browser, daemon)
        page.shows("#batches", "9 unlabelled")
        page.shows("#state", "Unlabelled texts")
        page.find("#batches button").click()
        browser.switch_to.alert.accept()
        page.shows("#batches", "Undone.")
        assert "guessing" not in tamis.info()


def test_undoing_a_batch_takes_that_batch_and_says_so(tamis, browser):
    tamis("init", "-m", "model")
    with Daemon(tamis, "-m", "model") as daemon:
        daemon.ask(*({"op": "learn", "text": "word", "label": "pos",
                      "batch": f"b{number}.", "token": daemon.token()}
                     for number in range(503)))
        page = Page(browser, daemon)
        page.shows("#batches-count", "newest 500 of 503")
        webdriver.ActionChains(browser).click(
            page.find("#batches button")).pause(0.3).click().perform()
        page.shows("#lessons", "502")
        assert page.texts("#batches tr:first-child td")[::3] == [
            "b502.", "Undone."]

        page.find("#batches-search").send_keys("b0.")
        page.shows("#batches-count", "1 found")
        # The page cannot hear of this before the click.
        browser.execute_script("""
            const request = new XMLHttpRequest();
            request.open("POST", "v1/forget", false);
            request.send(arguments[0]);
            document.querySelector("#batches button").click();
            """, json.dumps({"batch": "b0.", "token": daemon.token()}))
        page.shows("#batches", "undone already")
        assert tamis.info()["lessons"] == {"pos": 501}


def test_teaching_again_is_known_or_relabelled(tamis, browser):
    samples.learn_reviews(tamis)
    with Daemon(tamis, "-m", "model") as daemon:
        page = Page(browser, daemon)
        page.paste("quite zzyzx")
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            page.teach("neg")
            page.teach("pos")
            page.shows("#receipt", "Working")
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        page.shows("#receipt", "relabelled as pos")
        page.teach("pos")
        page.shows("#receipt", "known as pos")
        page.teach("poss")
        page.shows("#hint", "Enter saves the new label")
        assert tamis.info()["lessons"] == {"neg": 60, "pos": 61}

        for batch in tamis.info()["batches"][1:]:
            tamis("forget", "-m", "model", "--batch", batch["name"])
        page.find("#undo").click()
        page.shows("#receipt", "undone already")


def test_a_pasted_message_is_mail_and_the_buttons_stay_put(tamis, browser):
    tamis("init", "-m", "model", "--profile", "mail")
    tamis("init", "-m", "new")
    mail = samples.message("spam", 1)
    with Daemon(tamis, "-m", "model", "-m", "new") as daemon:
        page = Page(browser, daemon)
        page.paste("\n" + mail.decode())
        page.teach("spam")
        page.shows("#lessons", "spam")
        assert page.choices() == ["1 ham", "2 spam"]

        page.find("#token").send_keys("," + daemon.token("new"))
        page.find("#model option:last-child").click()
        browser.refresh()
        page.shows("#state", "undecided")
        page.paste(mail.decode())
        page.teach("spam" + Keys.ENTER)
        page.shows("#state", "mail")
    for model in ("model", "new"):
        assert "1 known" in tamis("learn", "-m", model, "--label", "spam", "-",
                                  stdin=mail).err


def test_a_postmaster_sees_what_is_flagged_and_what_is_amiss(tamis, browser):
    samples.learn_mail(tamis)
    info = tamis.info()
    with Daemon(tamis, "-m", "model") as daemon:
        page = Page(browser, daemon)
        shown = page.shows(
            "#state", f"{100 * info['expected_flagged_share']:.1f}% of spam")
        assert float(re.search(r"probability of ([\d.]+)", shown)[1]
                     ) == pytest.approx(info["threshold"], abs=1e-6)
        replies = daemon.ask(*(
            {"document": samples.message(label, 999).decode()}
            for label in ("spam", "ham", "ham", "ham")))
        assert (replies[0]["label"], replies[0]["status"]) == ("spam", "sure")
        page.shows("#state", "25.0% of 4 verdicts")
        assert page.texts("#warnings li") == []
        tamis("init", "-m", "model", "--threshold", 1)
        page.shows("#warnings", tamis.info()["warnings"][0])


def test_a_verdict_says_whether_it_would_be_flagged(tamis, browser):
    samples.learn_mail(tamis)
    spam = samples.message("spam", 999).decode()
    with Daemon(tamis, "-m", "model") as daemon:
        page = Page(browser, daemon)
        page.paste(spam)
        page.shows("#flag", "It would be flagged")
        page.paste(samples.message("ham", 999).decode())
        page.shows("#flag", "It would not be flagged")

        # It is just under the threshold, and then just over.
        doubtful = "From: sender1@example.net\nSubject: prize\n\nzzyzx"
        [result] = daemon.ask({"document": doubtful})
        for margin, verdict in [(1e-5, "would not"), (-1e-5, "would be")]:
            threshold = round(result["probabilities"]["spam"] + margin, 6)
            tamis("init", "-m", "model", "--threshold", threshold)
            page.shows("#state", f"a spam probability of {threshold}")
            page.paste(doubtful)
            shown = page.shows("#flag", verdict)
            assert len(set(re.findall(r"[\d.]+%", shown))) == 2


def test_cutoffs_and_several_labels_are_shown(tamis, browser):
    rows = "".join(json.dumps({"label": labels, "text": " ".join(
        samples.sentence(label, number) for label in labels)}) + "\n"
        for number in range(60)
        for labels in (["pos"], ["neg"], ["pos", "spam"], ["spam"]))
    tamis("learn", "-m", "model", "--multi-label", "--threshold", "neg=0.7",
          tamis.write("a.jsonl", rows))
    cutoff = tamis.info()["cutoffs"]["neg"]
    with Daemon(tamis, "-m", "model") as daemon:
        page = Page(browser, daemon)
        assert page.texts("#cutoff-rows tr:first-child > *") == [
            "neg", "70.0%", f"{100 * cutoff['precision']:.1f}%",
            f"{100 * cutoff['recall']:.1f}%"]
        page.paste(f"{samples.sentence('pos', 99)} "
                   f"{samples.sentence('spam', 99)}")
        assert "pos" in page.shows("#verdict", "spam")
        page.teach("neg" + Keys.ENTER + "pos" + Keys.ENTER)
        page.shows("#receipt", "learned as neg, pos")
        page.shows("#lessons", "neg61")
        page.find("#undo").click()
        page.shows("#lessons", "neg60")


def test_trying_a_message_is_not_traffic(tamis, browser):
    samples.learn_mail(tamis)
    with Daemon(tamis, "-m", "model") as daemon:
        page = Page(browser, daemon)
        page.paste(samples.message("spam", 999).decode())
        page.shows("#verdict", "spam")
        page.teach("ham")
        page.shows("#receipt", "learned")
        page.find("#undo").click()
        page.shows("#receipt", "Undone")
        assert daemon.metrics()[
            'tamis_score_seconds_count{model="model"}'] == 0
    assert "verdict" not in daemon.log() and "recent" not in tamis.info()


def test_a_poisoner_is_found_and_undone_alone(tamis, browser):
    samples.learn_mail(tamis)
    with Daemon(tamis, "-m", "model") as daemon:
        daemon.ask(*(
            {"op": "learn", "label": label, "user": user,
             "document": samples.message(kind, number).decode(),
             "token": daemon.token()}
            for user, kind, label, numbers in [
                ("ann", "spam", "spam", range(200, 205)),
                ("mal", "ham", "ham", range(210, 212)),
                ("mal", "spam", "ham", range(220, 228))]
            for number in numbers))
        mal = tamis.info()["users"][0]
        page = Page(browser, daemon)
        assert mal["disputed"] > 0
        assert page.texts("#users tr:first-child td")[:5] == [
            "mal", mock.ANY, "10 ham", f"{mal['disputed']} disputed",
            f"{mal['personal']} personal"]

        def undo(action):
            wait_until(lambda: page.texts(f"[aria-label='{action}: mal']"))
            page.find(f"[aria-label='{action}: mal']").click()
            assert '"mal"' in browser.switch_to.alert.text
            browser.switch_to.alert.accept()

        undo("Undo disputed")
        page.shows("#users", f"{10 - mal['disputed']} ham")
        undo("Undo all")
        page.shows("#lessons", "ham80")
        assert [user["name"] for user in tamis.info()["users"]] == ["ann"]
        assert tamis.info()["lessons"] == {"ham": 80, "spam": 85}


def test_a_correction_replaces_the_lessons_from_files(tamis, browser):
    samples.learn_reviews(tamis)
    for name, rows in [("a.csv", "label,text\npos,zzyzx\npos,zzyzx\n"),
                       ("b.csv", "id,label,text\n7,pos,zzyzx\n")]:
        tamis("learn", "-m", "model", tamis.write(name, rows))
    before = tamis.info()["lessons"]
    with Daemon(tamis, "-m", "model") as daemon:
        page = Page(browser, daemon)
        page.paste("zzyzx")
        page.teach("neg")
        page.shows("#receipt", "relabelled as neg, in place of pos")
        assert tamis.info()["lessons"]["pos"] == 60
        page.find("#undo").click()
        page.shows("#receipt", "Undone")
    assert tamis.info()["lessons"] == before


def test_what_cannot_be_taught_says_why(tamis, browser):
    samples.learn_mail(tamis)
    tamis("export", "-m", "model", "export")
    before = tamis.info()["digest"]
    with Daemon(tamis, "-m", "model", "-m", "export") as daemon:
        page = Page(browser, daemon)
        page.find("#file").send_keys(str(tamis.write(
            "a.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)))))
        page.shows("#reason", "PNG image")
        page.teach("spam")
        page.shows("#receipt", "PNG image")

        page.find("#model option:last-child").click()
        page.shows("#read-only", "tamis import")
        for control in ("#token", "#other", "#choose-many"):
            assert not page.find(control).is_displayed()
        assert page.texts("#batches button") == []
    assert tamis.info()["digest"] == before


def test_the_page_outlives_the_daemon(tamis, browser):
    samples.learn_reviews(tamis)
    with Daemon(tamis, "-m", "model") as daemon:
        page = Page(browser, daemon)
        page.paste("lovely")
        page.teach("pos")
        page.shows("#lessons", "61")
        page.shows("mark", "lovely")
    page.find("#text").send_keys(" dull awful boring")
    page.shows("#reason", "does not answer")
    assert page.texts("#verdict, #receipt, mark, #why tr") == ["", ""]
    assert page.find("#problem").is_displayed()
    with Daemon(tamis, "-m", "model", "--listen", f"127.0.0.1:{daemon.port}"):
        page.shows("#verdict", "neg")
        wait_until(lambda: not page.find("#problem").is_displayed())


def test_an_empty_table_model_can_be_taught(tamis, browser):
    tamis("init", "-m", "model", "--kind", "table", "--labels", "fig,plum")
    with Daemon(tamis, "-m", "model") as daemon:
        page = Page(browser, daemon)
        for name, value in [("Weight", "40"), ("colour", "Green")]:
            page.find("#column").send_keys(name, Keys.ENTER)
            browser.switch_to.active_element.send_keys(value)
        page.teach("fig")
        page.shows("#lessons", "fig")
        assert tamis.info()["columns"] == {"colour": "categorical",
                                           "weight": "numeric"}
        assert page.find("[name=weight]").get_property("value") == "40"
        page.shows("#cells option", "Green")
        page.find("[name=weight]").send_keys(" or so")
        page.shows("#cell-warnings", "not a number")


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
        page.shows("#choices", HOSTILE)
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
            assert page.find("#batches td:nth-child(2)").size["height"] < 30
            assert page.find("body").value_of_css_property(
                "background-color") == "rgba(17, 21, 28, 1)"
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {})
