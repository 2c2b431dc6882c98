#!/usr/bin/python3
"""Measures accuracy with default settings, beside the peers' recorded figures.

docs/benchmarks.md gives the method of each row.
"""

import argparse
import base64
import email.parser
import email.utils
import itertools
import quopri
import random
import re
import shutil
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from statistics import mean

from common import (MAIL, Bench, Document, Json, Lines, Table, at_least,
                    at_most, check, main, only, share_right, shuffled)

TITLE = """\
Accuracy. The peers' figures are recorded, not measured by this run.

- Mail, each message scored and then learned: OSBF-Lua 2.0.4 with its own
  training script and TREC table size; CRM114 with `<osb unique microgroom>`,
  learning when pR is under 10; bogofilter 1.2.5 with `-TT`, then `-s` or `-n`;
  Rspamd 3.4 over HTTP with only Bayes on.
- Text, from the same lower-cased words and word pairs: scikit-learn 1.9's
  MultinomialNB, and its LinearSVC on sublinear TF-IDF; fastText 0.9.2 with
  `-wordNgrams 2 -epoch 25 -lr 0.5 -dim 30`; one pass of Vowpal Wabbit 9.10
  with `--oaa K --ngram 2 --loss_function logistic`."""
TEXT_PEERS = ("NB", "SVM", "fastText", "VW")
TEXT_ACCURACY = {
    "imdb": (85.79, 90.96, 89.62, 90.56),
    "rt_polarity": (79.50, 77.49, 76.88, 77.25),
    "airline_tweets": (76.57, 83.13, 82.62, 82.62),
    "waimai_zh": (87.90, 89.32, 86.02, 90.20),
    "sms_spam": (98.38, 98.29, 98.47, 98.03),
    "banking77": (79.22, 89.71, 89.09, 86.79),
    "20news": (74.04, 87.00, 77.59, 81.01),
}
ENRON = ("enron1", "enron2", "enron3")
HAM_BUDGET_PERCENT = 0.1
DAY = 86400


def is_sure(result: Json, label: str) -> bool:
    return bool(result["status"] == "sure" and result["label"] == label)


def percent_sure(bench: Bench, model: Path, documents: Sequence[Document],
                 label: str) -> float:
    results = bench.score(model, bench.input(documents))
    return 100 * mean(is_sure(result, label) for result in results)


def percent_of(report: Json, count: str, label: str) -> float:
    return float(100 * report[count] / report["labels"][label]["support"])


def calibration(report: Json) -> Lines:
    error, size = report["calibration_error"], report["documents"]
    yield ("calibration error", f"{error:.4f}", "",
           at_most(error, 0.02 if size > 10000 else 0.03) * (size > 2000))


def online(bench: Bench) -> Lines:
    report = bench.eval("--online", bench.corpus(MAIL, "index"))
    roca = report["one_minus_roca_percent"]
    lost, caught = report["ham_lost"], report["spam_caught"]
    yield ("1-ROCA%", f"{roca:.4f}",
           "OSBF-Lua 0.071, CRM114 0.174, bogofilter 0.201, Rspamd 1.12",
           f"{at_most(roca, 0.05)}; aim {at_most(roca, 0.035)}")
    yield "ham lost", lost, "bogofilter 9", at_most(lost, 4)
    yield "spam caught", caught, "bogofilter 1441", at_least(caught, 1441)
    yield from calibration(report)


def doubts(bench: Bench) -> Lines:
    report = bench.eval("--online", "--only-doubts",
                        bench.corpus(MAIL, "index"))
    roca = report["one_minus_roca_percent"]
    lost = percent_of(report, "ham_lost", "ham")
    yield "1-ROCA%", f"{roca:.4f}", "CRM114 0.174", at_most(roca, 0.17)
    yield "ham lost, %", f"{lost:.3f}", "", at_most(
        lost, 3 * HAM_BUDGET_PERCENT)
    yield "spam caught, %", f"{percent_of(report, 'spam_caught', 'spam'):.1f}"


def enron(names: Sequence[str], bench: Bench) -> Lines:
    report = bench.eval("--online", "--profile", "mail",
                        *(bench.corpus(name, "all.tsv") for name in names))
    lost = percent_of(report, "ham_lost", "ham")
    caught = percent_of(report, "spam_caught", "spam")
    yield (f"1-ROCA% of {report['documents']}",
           f"{report['one_minus_roca_percent']:.4f}")
    yield "ham lost, %", f"{lost:.3f}", "", at_most(lost, HAM_BUDGET_PERCENT)
    yield ("spam caught, %", f"{caught:.1f}", "",
           f"at 30,000 messages {at_least(caught, 95)}" * (len(names) > 1))


@cache
def text_report(bench: Bench, name: str) -> Json:
    return bench.eval("--test", bench.corpus(name, "test.tsv"),
                      bench.corpus(name, "train.tsv"))


def error_reduction(bench: Bench, name: str) -> float:
    errors = 100 * (1 - float(text_report(bench, name)["accuracy"]))
    return 100 * (1 - errors / (100 - max(TEXT_ACCURACY[name])))


def text(name: str, bench: Bench) -> Lines:
    report, peers = text_report(bench, name), TEXT_ACCURACY[name]
    accuracy = round(100 * report["accuracy"], 2)
    yield ("accuracy, %", f"{accuracy:.2f}",
           ", ".join(f"{peer} {figure:.2f}"
                     for peer, figure in zip(TEXT_PEERS, peers)),
           at_least(accuracy, 91.5 if name == "imdb" else max(peers)))
    yield ("fewer errors than the best peer, %",
           f"{error_reduction(bench, name):.1f}")
    yield from calibration(report)


def text_mean(bench: Bench) -> Lines:
    reduction = mean(error_reduction(bench, name) for name in TEXT_ACCURACY)
    yield ("fewer errors than the best peer, %", f"{reduction:.1f}", "",
           at_least(reduction, 8))


def learn_over_socket(bench: Bench, documents: Sequence[Document]) -> Path:
    model = bench.empty_model()
    with bench.serve(model) as daemon:
        for document in documents:
            daemon.ask(document.request("learn"))
        bench.settle(model)
    return model


def order(name: str, bench: Bench) -> Lines:
    def accuracy(model: Path) -> float:
        results = bench.score(model, bench.input(test))
        return 100 * share_right([r["label"] for r in results], test)

    test = bench.read(name, "test")
    train = sorted(bench.read(name, "train"), key=lambda d: d.label)
    by_label = bench.empty_model()
    for _, group in itertools.groupby(train, lambda d: d.label):
        bench.learn(bench.input(list(group)), model=by_label)
    base = accuracy(bench.trained(name))
    yield "shuffled: accuracy, %", f"{base:.2f}"
    for how, model in (("one file", bench.learn(bench.input(train))),
                       ("a command per label", by_label),
                       ("over a socket", learn_over_socket(bench, train))):
        change = accuracy(model) - base
        yield (f"sorted, {how}: change", f"{change:+.2f}", "",
               at_most(abs(change), 0.5))


def lopsided(bench: Bench) -> Lines:
    mail = shuffled(bench.read(MAIL, "all"))
    ham, spam = only("ham", mail), only("spam", mail)
    for count in 5, 50:
        model = bench.learn(bench.input(spam[:500] + ham[:count]))
        lost = percent_sure(bench, model, ham[count:], "spam")
        state = "ready" if bench.info(model)["ready"] else "not ready"
        yield (f"500 spam, {count} ham: ham lost, %", f"{lost:.3f} ({state})",
               "", at_most(lost, HAM_BUDGET_PERCENT))


def one_sided(name: str, bench: Bench) -> Lines:
    train, test = shuffled(bench.read(name, "train")), bench.read(name, "test")
    for fed, other in itertools.permutations(sorted({d.label for d in test})):
        model = bench.learn(bench.input(
            only(fed, train)[:200] + only(other, train)[:200]))
        feedback = only(fed, train)[200:1200]
        with bench.serve(model) as daemon:
            for document in feedback:
                daemon.ask(document.request("learn"))
        wrong = percent_sure(bench, model, only(other, test), fed)
        yield (f"{len(feedback)} more {fed}: {other} sure and wrong, %",
               f"{wrong:.2f}", "", at_most(wrong, 1))
        said = re.search(r".*one-sided.*", bench.tamis("info", "-m", model))
        yield ("`info` says", " ".join(said[0].split()) if said else "nothing",
               "", f"one-sided: {'met' if said else 'MISSED'}")


def rewrite(bench: Bench, document: Document,
            change: Callable[[bytes], bytes], kind: str = "text/") -> Document:
    """Changes a text, or the parts of a message whose type starts so."""
    if not document.path:
        return document._replace(content=change(document.content))
    message = email.message_from_bytes(document.content)
    for part in message.walk():
        body = part.get_payload(decode=True)
        if part.get_content_type().startswith(kind) and isinstance(
                body, bytes):
            body = change(body)
            match str(part["Content-Transfer-Encoding"]).strip().lower():
                case "base64":
                    body = base64.encodebytes(body)
                case "quoted-printable":
                    body = quopri.encodestring(body)
            part.set_payload(body.decode("ascii", "surrogateescape"))
    return bench.message(document.label, message.as_bytes())


def drop_words(body: bytes) -> bytes:
    return b" ".join(word for i, word in enumerate(body.split(b" "))
                     if i % 10 != 1)


def correction(name: str, bench: Bench) -> Lines:
    def truth(document: Document, result: Json) -> float:
        return float(result["probabilities"][document.label])

    def ask(pair: Sequence[Document]) -> list[float]:
        return [truth(d, daemon.ask(d.request("score"))) for d in pair]

    model, test = bench.trained(name), bench.read(name, "test")
    mistakes = [document for document, result
                in zip(test, bench.score(model, bench.input(test)))
                if result["label"] != document.label][:50]
    before, after = [], []
    with bench.serve(shutil.copytree(model, bench.path())) as daemon:
        for mistake in mistakes:
            pair = mistake, rewrite(bench, mistake, drop_words)
            before.append(ask(pair))
            daemon.ask(mistake.request("learn"))
            after.append(ask(pair))
            daemon.ask(mistake.request("forget"))
    for i, what in enumerate(("mistakes", "near copies")):
        yield (f"{len(mistakes)} {what}: mean P(true label)",
               f"{mean(p[i] for p in before):.2f} to "
               f"{mean(p[i] for p in after):.2f}; "
               f"{sum(p[i] > 0.5 for p in after)} end above 0.5")


def padding(bench: Bench) -> Lines:
    def caught(spam: Sequence[Document], change: Callable[[bytes], bytes],
               kind: str = "text/") -> str:
        padded = [rewrite(bench, document, change, kind) for document in spam]
        return f"{percent_sure(bench, model, padded, 'spam'):.1f}"

    def pad() -> bytes:
        start = chance.randrange(len(words) - 500)
        return b"\n" + b" ".join(words[start:start + 500]) + b"\n"

    def hide(body: bytes) -> bytes:
        tag = re.search(rb"<body[^>]*>", body, re.IGNORECASE)
        at = tag.end() if tag else 0
        return b'%s<div style="display:none">%s</div>%s' % (
            body[:at], pad(), body[at:])

    chance, model = random.Random(1), bench.trained(MAIL)
    test = bench.read(MAIL, "test")
    spam = only("spam", test)
    html = [d for d in spam if any(
        part.get_content_type() == "text/html"
        for part in email.message_from_bytes(d.content).walk())]
    yield f"{len(spam)} spam, unpadded: caught, %", caught(spam, bytes)
    yield f"{len(html)} HTML spam, unpadded", caught(html, bytes)
    for source, texts in (
            ("the site's ham", [d.content.partition(b"\n\n")[2]
                                for d in only("ham", test)]),
            ("film reviews", [d.content
                              for d in bench.read("rt_polarity", "train")])):
        words = re.findall(rb"(?<!\S)[A-Za-z',.]+(?!\S)", b" ".join(texts))
        yield f"{source} appended", caught(spam, lambda body: body + pad())
        yield f"{source} prepended", caught(spam, lambda body: pad() + body)
        yield f"{source} hidden in HTML", caught(html, hide, "text/html")


def arrival_day(document: Document) -> int:
    """By the top Received header, or else the From line, or else Date."""
    message = email.parser.BytesHeaderParser().parsebytes(document.content)
    for stamp in (str(message["Received"]).rpartition(";")[2],
                  " ".join((message.get_unixfrom() or "").split()[2:]),
                  str(message["Date"])):
        if date := email.utils.parsedate_tz(stamp):
            return email.utils.mktime_tz(date) // DAY
    return 0


def cold_start(bench: Bench) -> Lines:
    mail = bench.read(MAIL, "all")
    days: list[int] = list(itertools.accumulate(map(arrival_day, mail), max))
    model = bench.empty_model("--profile", "mail", "--labels", "ham,spam")
    inbox: list[tuple[int, Document]] = []
    verdicts: list[Json] = []
    for today, group in itertools.groupby(zip(days, mail), lambda m: m[0]):
        if read := [document for day, document in inbox if day < today - 3]:
            bench.learn("--automatic", bench.input(read), model=model)
            del inbox[:len(read)]
        arrived = [document for _, document in group]
        results = bench.score(model, bench.input(arrived))
        verdicts += results
        delivered = [document for document, result in zip(arrived, results)
                     if not is_sure(result, "spam")]
        inbox += [(today, document) for document in only("ham", delivered)]
        if missed := only("spam", delivered):
            bench.learn(bench.input(missed), model=model)
    ready = [v["status"] == "not-ready" for v in verdicts].count(True)
    check(ready < len(mail), "the model never became ready")
    early_ham = len(only("ham", mail[:ready]))
    yield "ready", f"after {early_ham} ham and {ready - early_ham} spam"
    for label, what in ("ham", "lost"), ("spam", "caught"):
        junked = [is_sure(verdict, "spam") for document, verdict
                  in zip(mail[ready:], verdicts[ready:])
                  if document.label == label]
        yield f"{label} {what} from then on", f"{sum(junked)} of {len(junked)}"


if __name__ == "__main__":
    main(argparse.ArgumentParser(description=__doc__), Table(
        TITLE, ("Measure", "Tamis", "Peers", "Target"), {
            "online": online,
            "doubts": doubts,
            **{name: partial(enron, [name]) for name in ENRON},
            "enron-joined": partial(enron, ENRON),
            **{f"text-{name}": partial(text, name) for name in TEXT_ACCURACY},
            "text-mean": text_mean,
            **{f"order-{name}": partial(order, name)
               for name in (MAIL, "rt_polarity", "airline_tweets")},
            "lopsided": lopsided,
            **{f"{prefix}-{name}": partial(row, name) for prefix, row
               in (("one-sided", one_sided), ("correction", correction))
               for name in (MAIL, "rt_polarity")},
            "padding": padding,
            "cold-start": cold_start,
        }))
