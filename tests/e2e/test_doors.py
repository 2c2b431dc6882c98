"""The same mail, text and row get the same answer through every door."""

import base64
import gzip
import json
import re

import pytest

import samples
from clients import Milter, added_headers, spamd_request
from daemon import Daemon
from page import Page


def answer(result):
    return result["label"], result["status"], result["probabilities"]


def through_files(tamis, files):
    """The answers for each file by name, on a pipe and compressed."""
    answers = {}
    for name, content in files.items():
        path = tamis.write(name, content)
        packed = tamis.write(name + ".gz", gzip.compress(path.read_bytes()))
        [answers[name]] = tamis.score(path)
        [answers[f"{name}, compressed"]] = tamis.score(packed)
        [answers[f"{name}, piped"]] = tamis.score("-", stdin=content)
        [answers[f"{name}, explained"]] = tamis.lines(
            "explain", "-m", "model", "--json", path)
    return answers


def through_the_api(daemon, *requests):
    answers = {}
    for request in requests:
        [answers[f"{request}, as a line"]] = daemon.ask(request)
        for op in ("score", "explain"):
            answers[f"{request}, to {op}"] = json.loads(
                daemon.http("POST", f"/v1/{op}", json.dumps(request))[1])
    return answers


def check(answers, page):
    """Compares all answers with the first, and returns that."""
    first = next(iter(answers.values()))
    # Where the model is certain, two readings could hardly differ.
    assert 0.5 < first["probability"] < 0.999
    assert {door: answer(one) for door, one in answers.items()} == {
        door: answer(first) for door in answers}
    page.shows("#verdict", f"{first['label']}, "
               f"{100 * first['probability']:.1f}%{first['status']}")
    return first


def test_a_message(tamis, browser):
    samples.learn_mail(tamis)
    # Some wrong labels keep the model from being certain.
    for label, other in [("ham", "spam"), ("spam", "ham")]:
        tamis("learn", "-m", "model", "--label", label, tamis.write(
            "wrong.mbox", samples.mbox(other, range(100, 110))))
    mail = samples.message("spam", 999) + b"agenda and budget\n"
    answers = through_files(tamis, {
        "a.eml": mail, "crlf": mail.replace(b"\n", b"\r\n"),
        "a.mbox": b"From MAILER-DAEMON Mon Jan  4 09:00:00 2027\n" + mail})
    tamis.write("Maildir/cur/1:2,S", mail)
    [answers["Maildir"]] = tamis.score("Maildir")
    with Daemon(tamis, "-m", "model", "--milter", "127.0.0.1:0") as daemon:
        answers |= through_the_api(
            daemon, {"message_base64": base64.b64encode(mail).decode()},
            {"document": mail.decode()})
        answers["message/rfc822"] = json.loads(daemon.http(
            "POST", "/v1/score", mail, {"Content-Type": "message/rfc822"})[1])
        page = Page(browser, daemon)
        page.paste(mail.decode())
        check(answers, page)
        page = Page(browser, daemon)
        page.find("#file").send_keys(str(tamis.folder / "a.eml"))
        spam = check(answers, page)["probabilities"]["spam"]

        for marked in (tamis("filter", "-m", "model", stdin=mail).stdout,
                       daemon.exchange(spamd_request("PROCESS", mail))):
            assert f"X-Spam-Probability: {spam:.6f}".encode() in marked
        with Milter(daemon) as milter:
            headers = added_headers(milter.scan(mail))
        assert headers["X-Spam-Probability"].strip() == f"{spam:.6f}"
        rspamd = json.loads(daemon.http("POST", "/checkv2", mail)[1])
        assert rspamd["score"] == float(
            re.search(r"score=(\S+)", headers["X-Spam-Status"])[1])


def test_a_text(tamis, browser):
    tamis("learn", "-m", "model", "--text-column", "review", "--label-column",
          "mood", tamis.write("train.tsv", "mood\treview\n"
                              + samples.reviews(range(60))
                              + "neg\tlovely warm\npos\tdull weak\n" * 9))
    text = 'Lovely, "warm" café; a bit dull'
    quoted = text.replace('"', '""')
    answers = through_files(tamis, {
        "a.txt": text + "\n", "fasttext.txt": f"__label__x {text}\n",
        "a.csv": f'n,review\n1,"{quoted}"\n'.encode("utf-8-sig"),
        "usual.tsv": f"id\ttext\n1\t{text}\n".encode("utf-16"),
        "a.jsonl": json.dumps({"review": text}),
        "a.json": json.dumps([{"text": text}], indent=2)})
    with Daemon(tamis, "-m", "model") as daemon:
        answers |= through_the_api(daemon, {"text": text}, {"document": text})
        page = Page(browser, daemon)
        page.paste(text)
        check(answers, page)


@pytest.mark.parametrize("marks", [",.", ".,"])
def test_a_row(tamis, browser, marks):
    def written(text):
        return text.translate(str.maketrans(",.", marks))

    tamis("learn", "-m", "model", "--kind", "table", tamis.write(
        "train.csv", written("income;fare;sex;label\n" + "".join(
            f"{40 + 30 * (n % 2) + n % 41},500;{400 + n}.25;"
            f"{'female' if n % 3 else 'male'};{'ny'[n % 2]}\n"
            for n in range(200)))))
    row = {"income": written("85,597"), "fare": written("$512.33"),
           "sex": "Ｆemale"}
    numbers = {"income": 85597, "fare": 512.33, "sex": "FEMALE"}
    answers = through_files(tamis, {
        "plain.csv": "income,fare,sex\n85597,512.33,female\n",
        "a.csv": ";".join(row) + "\n" + ";".join(row.values()) + "\n",
        "a.jsonl": json.dumps(row), "a.json": json.dumps([numbers])})
    with Daemon(tamis, "-m", "model") as daemon:
        answers |= through_the_api(daemon, {"row": row}, {"row": numbers})
        page = Page(browser, daemon)
        for name, value in row.items():
            page.find(f"[name={name}]").send_keys(value)
        check(answers, page)
        assert not any("warnings" in one for one in answers.values())
