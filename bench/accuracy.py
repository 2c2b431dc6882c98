#!/usr/bin/python3
"""Measures accuracy with default settings, beside the peers.

docs/benchmarks.md gives the method of each row.
"""

import argparse
import base64
import email
import itertools
import quopri
import re
import shutil
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from statistics import mean

import text_peers
from common import (MAIL, Bench, Document, Json, Lines, Table, at_least,
                    at_most, is_sure, main, only, share_right, shuffled)

TEXT_SETS = ("imdb", "rt_polarity", "airline_tweets", "waimai_zh", "sms_spam",
             "banking77", "20news", "uber_stars", "finance", "tweet_sentiment")
HAM_BUDGET_PERCENT = 0.1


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


def doubts(bench: Bench) -> Lines:
    report = bench.eval("--online", "--only-doubts",
                        bench.corpus(MAIL, "index"))
    roca = report["one_minus_roca_percent"]
    lost = percent_of(report, "ham_lost", "ham")
    yield "1-ROCA%", f"{roca:.4f}", "", at_most(roca, 0.17)
    yield "ham lost, %", f"{lost:.3f}", "", at_most(
        lost, 3 * HAM_BUDGET_PERCENT)
    yield "spam caught, %", f"{percent_of(report, 'spam_caught', 'spam'):.1f}"


@cache
def text_report(bench: Bench, name: str) -> Json:
    return bench.eval("--test", bench.corpus(name, "test.tsv"),
                      bench.corpus(name, "train.tsv"))


@cache
def peers(bench: Bench, name: str) -> dict[str, float]:
    return text_peers.accuracies(bench, name)


def error_reduction(bench: Bench, name: str) -> float:
    errors = 100 * (1 - float(text_report(bench, name)["accuracy"]))
    return 100 * (1 - errors / (100 - max(peers(bench, name).values())))


def text(name: str, bench: Bench) -> Lines:
    report, theirs = text_report(bench, name), peers(bench, name)
    accuracy = round(100 * report["accuracy"], 2)
    yield ("accuracy, %", f"{accuracy:.2f}",
           ", ".join(f"{peer} {each:.2f}" for peer, each in theirs.items()),
           at_least(accuracy, max(theirs.values()) - 0.7))
    yield ("fewer errors than the best peer, %",
           f"{error_reduction(bench, name):.1f}")
    yield from calibration(report)


def text_mean(bench: Bench) -> Lines:
    reduction = mean(error_reduction(bench, name) for name in TEXT_SETS)
    yield ("fewer errors than the best peer, %", f"{reduction:.1f}", "",
           at_least(reduction, 9))


def five_times(name: str, bench: Bench) -> Lines:
    once = text_report(bench, name)
    often = bench.eval("--test", bench.corpus(name, "test.tsv"),
                       bench.input(bench.read(name, "train") * 5))
    for what, key, scale, most in (("accuracy", "accuracy", 100, 0.5),
                                   ("calibration error", "calibration_error",
                                    1, 0.005)):
        change = scale * (often[key] - once[key])
        yield f"{what}: change", f"{change:+.3f}", "", at_most(abs(change),
                                                               most)


def lopsided(name: str, bench: Bench) -> Lines:
    def twenty_to_one(part: str) -> list[Document]:
        documents = shuffled(bench.read(name, part))
        common, rare = (only(label, documents) for label in ("pos", "neg"))
        return shuffled(common + rare[:len(common) // 20])

    def accuracy(model: Path) -> float:
        results = bench.score(model, bench.input(test))
        return 100 * share_right([r["label"] for r in results], test)

    train, test = twenty_to_one("train"), twenty_to_one("test")
    tenth = bench.learn(bench.input(train[:len(train) // 10]))
    room = bench.info(tenth)["memory_bytes"]
    full = bench.learn("--max-memory", room, bench.input(
        sorted(train, key=lambda document: document.label)))
    change = accuracy(full) - accuracy(tenth)
    yield ("with room for a tenth, against a random tenth", f"{change:+.2f}",
           "", at_least(change, -1))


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


def tilt(name: str, bench: Bench) -> Lines:
    def accuracy(model: Path) -> float:
        results = bench.score(model, bench.input(test))
        return 100 * share_right([r["label"] for r in results], test)

    train, test = shuffled(bench.read(name, "train")), bench.read(name, "test")
    for label in sorted({d.label for d in train})[:3]:
        # The label keeps at least half of its lessons.
        live = only(label, train)
        live = live[:min(200, len(live) // 2)]
        later = set(map(id, live))
        model = bench.learn(
            bench.input([d for d in train if id(d) not in later]))
        before = accuracy(model)
        with bench.serve(model) as daemon:
            for document in live:
                daemon.ask(document.request("learn"))
        lost = before - accuracy(model)
        yield (f"{len(live)} live lessons of {label}: points lost",
               f"{lost:+.2f}", "", at_most(lost, 0.5))


def weights(bench: Bench) -> Lines:
    for name in "airline_tweets", "imdb", "banking77", MAIL:
        bench.tamis("export", "-m", bench.trained(name), "--weights",
                    file := bench.path())
        size = file.stat().st_size / 10**6
        yield (f"{name}: MB", f"{size:.2f}", "",
               at_most(size, 2) * (name == "airline_tweets"))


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
        if name == MAIL:  # Reports of mail are one-sided on a healthy site.
            continue
        said = re.search(r".*one-sided.*", bench.tamis("info", "-m", model))
        yield ("`info` says", " ".join(said[0].split()) if said else "nothing",
               "", f"one-sided: {'met' if said else 'MISSED'}")


def rewrite(bench: Bench, document: Document,
            change: Callable[[bytes], bytes]) -> Document:
    """Changes a text, or the text parts of a message."""
    if not document.path:
        return document._replace(content=change(document.content))
    message = email.message_from_bytes(document.content)
    for part in message.walk():
        body = part.get_payload(decode=True)
        if part.get_content_maintype() == "text" and isinstance(body, bytes):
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


if __name__ == "__main__":
    main(argparse.ArgumentParser(description=__doc__), Table(
        "Accuracy.", ("Measure", "Tamis", "Peers", "Target"), {
            **{f"text-{name}": partial(text, name) for name in TEXT_SETS},
            "text-mean": text_mean,
            **{f"five-times-{name}": partial(five_times, name)
               for name in TEXT_SETS},
            **{f"lopsided-{name}": partial(lopsided, name)
               for name in ("imdb", "rt_polarity", "waimai_zh")},
            "weights": weights,
            "doubts": doubts,
            **{f"order-{name}": partial(order, name)
               for name in (MAIL, "rt_polarity", "airline_tweets")},
            **{f"tilt-{name}": partial(tilt, name)
               for name in (MAIL, *TEXT_SETS)},
            **{f"{prefix}-{name}": partial(row, name) for prefix, row
               in (("one-sided", one_sided), ("correction", correction))
               for name in (MAIL, "rt_polarity")},
        }))
