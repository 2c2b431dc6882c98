#!/usr/bin/python3
"""Measures the spam flag under real users' feedback, beside bogofilter.

docs/benchmarks.md gives the method of each row.
"""

import argparse
import email.parser
import email.utils
import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Protocol

from sklearn.metrics import roc_auc_score

from common import (MAIL, Bench, Document, Lines, Table, find, is_sure, main,
                    only, run, shuffled)

Documents = Sequence[Document]
DAY = 86400
MAILBOXES = (MAIL, "enron1", "enron2", "enron3")


class Filter(Protocol):
    def learn(self, mail: Documents, automatic: bool = False) -> None:
        """Learns in bulk."""

    def report(self, mail: Documents) -> None:
        """Learns one message at a time, as users report them."""

    def replay(self) -> None:
        """Does whatever upkeep the filter has."""

    def flags(self, mail: Documents) -> list[bool | None]:
        """None while the filter says that it is not ready."""


class Tamis:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.model = bench.empty_model("--profile", "mail")

    def learn(self, mail: Documents, automatic: bool = False) -> None:
        self.bench.learn(*["--automatic"] * automatic, self.bench.input(mail),
                         model=self.model)

    def report(self, mail: Documents) -> None:
        with self.bench.serve(self.model) as daemon:
            for message in mail:
                daemon.ask(message.request("learn"))

    def replay(self) -> None:
        self.bench.tamis("rebuild", "-m", self.model)

    def flags(self, mail: Documents) -> list[bool | None]:
        return [None if result["status"] == "not-ready"
                else is_sure(result, "spam") for result
                in self.bench.score(self.model, self.bench.input(mail))]


class Bogofilter:
    CUTOFF = 0.99  # Its default.

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.folder = bench.path()

    def call(self, option: str, mail: Documents) -> str:
        names = self.bench.write(str(m.path).encode() for m in mail)
        return run(find("bogofilter"), "-C", "-e", "-b", "-d", self.folder,
                   option, stdin=names)

    def learn(self, mail: Documents, automatic: bool = False) -> None:
        for option, label in ("-n", "ham"), ("-s", "spam"):
            if some := only(label, mail):
                self.call(option, some)

    def report(self, mail: Documents) -> None:
        self.learn(mail)

    def replay(self) -> None:
        pass

    def scores(self, mail: Documents) -> list[float]:
        if not self.folder.exists():
            return [0.5] * len(mail)
        return [float(line.split()[-1])
                for line in self.call("-TT", mail).splitlines()]

    def flags(self, mail: Documents) -> list[bool | None]:
        return [score >= self.CUTOFF for score in self.scores(mail)]


Figures = Iterator[tuple[str, str]]
Scenario = Callable[[Documents, Callable[[], Filter]], Figures]


@cache
def mailbox(bench: Bench, name: str) -> Documents:
    """All messages in order of arrival. Enron's have no headers."""
    if name == MAIL:
        return bench.read(MAIL, "all")
    return [bench.message(text.label, b"\n" + text.content)
            for text in bench.read(name, "all")]


def split(mail: Documents) -> tuple[Documents, Documents]:
    return [m for i, m in enumerate(mail) if i % 5 != 4], mail[4::5]


def as_ham(mail: Documents) -> Documents:
    return [message._replace(label="ham") for message in mail]


def percent(flags: Sequence[bool | None]) -> str:
    return f"{100 * flags.count(True) / max(len(flags), 1):.1f}"


def outcome(mail: Documents, flags: Sequence[bool | None]) -> str:
    """Leaves out what came before the filter was ready."""
    spam, ham = ([flag for message, flag in zip(mail, flags)
                  if message.label == label and flag is not None]
                 for label in ("spam", "ham"))
    return f"{percent(spam)}%, {ham.count(True)} of {len(ham)}"


def judged(trained: Filter, mail: Documents) -> str:
    return outcome(mail, trained.flags(mail))


def wrong_labels(mail: Documents, new: Callable[[], Filter]) -> Figures:
    train, test = split(mail)
    (clean := new()).learn(train)
    yield "clean", judged(clean, test)
    spam = shuffled(only("spam", train))
    wrong = len(spam) // 50
    (noisy := new()).learn(
        [*only("ham", train), *as_ham(spam[:wrong]), *spam[wrong:]])
    yield "2% of spam labelled ham", judged(noisy, test)

    ten = shuffled(only("spam", test))[:10]
    rest = [message for message in test if message not in ten]
    clean.report(as_ham(ten))
    yield "ten spam reported as ham", judged(clean, rest)
    clean.replay()
    yield "the same, after a replay", judged(clean, rest)


def reports(mail: Documents, new: Callable[[], Filter]) -> Figures:
    train, test = split(mail)
    (trained := new()).learn(train)
    spam = only("spam", test)
    missed = [m for m, flag in zip(spam, trained.flags(spam)) if not flag]
    trained.report(missed)
    for when in "at once", "after a replay":
        yield (f"reported spam that is flagged when it returns, {when}",
               f"{trained.flags(missed).count(True)} of {len(missed)}")
        trained.replay()


def sender(message: Document) -> str:
    headers = email.parser.BytesHeaderParser().parsebytes(message.content)
    return email.utils.parseaddr(str(headers["From"]))[1].lower()


def unknown_ham(mail: Documents, new: Callable[[], Filter]) -> Figures:
    def figures(ham: Documents) -> str:
        return (f"{percent(trained.flags(ham))}% / "
                f"{percent(trained.flags(only('spam', test)))}%")

    hard = [message for message in mail if "hard-ham" in str(message.path)]
    train, test = split(mail)
    (trained := new()).learn([m for m in train if m not in hard])
    yield "hard-ham never taught: it / spam flagged", figures(hard)
    rescued: list[Document] = []
    for message in hard:
        if len(rescued) < 20 and trained.flags([message])[0]:
            trained.report([message])
            rescued.append(message)
    rest = [message for message in hard if message not in rescued]
    yield ("the same after up to 20 rescues: the rest / spam",
           f"{figures(rest)} ({len(rescued)} rescued)")
    senders = set(map(sender, rescued))
    later = trained.flags([m for m in rest if sender(m) in senders] or rescued)
    yield ("other mail of rescued senders that is flagged",
           f"{later.count(True)} of {len(later)}")


def arrival_day(message: Document) -> int:
    """By the top Received header, or else the From line, or else Date."""
    headers = email.parser.BytesHeaderParser().parsebytes(message.content)
    for stamp in (str(headers["Received"]).rpartition(";")[2],
                  " ".join((headers.get_unixfrom() or "").split()[2:]),
                  str(headers["Date"])):
        if date := email.utils.parsedate_tz(stamp):
            return email.utils.mktime_tz(date) // DAY
    return 0


def day_by_day(mail: Documents, trained: Filter, kept_share: float) -> str:
    chance = random.Random(1)
    days = itertools.accumulate(map(arrival_day, mail),
                                lambda latest, day: max(latest, day))
    inbox: list[tuple[int, Document]] = []
    flags: list[bool | None] = []
    for today, group in itertools.groupby(zip(days, mail), lambda m: m[0]):
        if read := [message for day, message in inbox if day < today - 3]:
            trained.learn(as_ham(read), automatic=True)
            del inbox[:len(read)]
        arrived = [message for _, message in group]
        flags += trained.flags(arrived)
        reported = []
        for message, flag in zip(arrived, flags[-len(arrived):]):
            if flag:
                continue
            if message.label == "ham" or chance.random() < kept_share:
                inbox.append((today, message))
            else:
                reported.append(message)
        if reported:
            trained.learn(reported)
    return outcome(mail, flags)


def nightly(mail: Documents, new: Callable[[], Filter]) -> Figures:
    yield "all missed spam is reported", day_by_day(mail, new(), 0)
    yield "2% of it stays in inboxes", day_by_day(mail, new(), 0.02)


def side_by_side(scenario: Scenario, name: str, bench: Bench) -> Lines:
    ours = list(scenario(mailbox(bench, name), lambda: Tamis(bench)))
    theirs = list(scenario(mailbox(bench, name), lambda: Bogofilter(bench)))
    for (what, our), (_, their) in zip(ours, theirs):
        yield what, our, their


def online(name: str, bench: Bench) -> Lines:
    mail = mailbox(bench, name)
    report = bench.eval("--online", bench.input(mail))
    # Tamis is ready once it has 50 ham and 10 spam.
    start = 1 + max([i for i, m in enumerate(mail) if m.label == label][count]
                    for label, count in (("ham", 49), ("spam", 9)))
    ham, spam = (len(only(label, mail[start:])) for label in ("ham", "spam"))
    peer = Bogofilter(bench)
    scores: list[float] = []
    for message in mail:
        scores += peer.scores([message])
        peer.learn([message])
    flags = [score >= peer.CUTOFF for score in scores]
    area = roc_auc_score([m.label == "spam" for m in mail], scores)
    yield ("once Tamis is ready", f"{100 * report['spam_caught'] / spam:.1f}%,"
           f" {report['ham_lost']} of {ham}",
           outcome(mail[start:], flags[start:]))
    yield ("1-ROCA%", f"{report['one_minus_roca_percent']:.3f}",
           f"{100 * (1 - area):.3f}")


def little_ham(mail: Documents, new: Callable[[], Filter]) -> Figures:
    ham, spam = (only(label, shuffled(mail)) for label in ("ham", "spam"))
    (trained := new()).learn(spam[:500] + ham[:50])
    yield "500 spam and 50 ham", judged(trained, spam[500:] + ham[50:])


if __name__ == "__main__":
    main(argparse.ArgumentParser(description=__doc__), Table(
        "The spam flag: spam flagged, and ham lost.",
        ("Situation", "Tamis", "bogofilter"), {
            **{f"online-{name}": partial(online, name) for name in MAILBOXES},
            **{f"{title}-{name}": partial(side_by_side, scenario, name)
               for title, scenario in (("wrong", wrong_labels),
                                       ("reports", reports))
               for name in MAILBOXES},
            **{title: partial(side_by_side, scenario, MAIL)
               for title, scenario in (("unknown-ham", unknown_ham),
                                       ("nightly", nightly),
                                       ("little-ham", little_ham))},
        }))
