#!/usr/bin/python3
"""Measures the spam flag under real users' feedback, beside bogofilter.

docs/benchmarks.md gives the method of each row.
"""

import argparse
import email.parser
import email.utils
import itertools
import random
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple, Protocol

from sklearn.metrics import roc_auc_score

from common import (INDEXED, MAIL, Bench, Document, Lines, Table, at_least,
                    at_most, find, is_sure, main, only, run, shuffled)
from tricks import HTML, take_apart

Documents = Sequence[Document]
DAY = 86400
MAILBOXES = (MAIL, "enron1", "enron2", "enron3")
TREC = "trec06p"
# For the rows online-*: the least % of spam that is flagged, the most ham that
# is lost, and the largest 1-ROCA%.
ONLINE_TARGETS = {TREC: (94, 4, 0.021), MAIL: (90, 4, 0.07)}
WEBMAIL_HEADERS = f"""\
Received: from mail-ed1-f41.google.com ([209.85.208.41]) by mx.example.org
DKIM-Signature: v=1; a=rsa-sha256; c=relaxed/relaxed; d=gmail.com; s=20230601
MIME-Version: 1.0
From: Example <example@gmail.com>
Message-ID: <CAF1xq@mail.gmail.com>
Subject: Hello
To: user@example.org
{HTML}
"""


class Filter(Protocol):
    bench: Bench

    def learn(self, mail: Documents, automatic: bool = False) -> None:
        """Learns in bulk."""

    def report(self, mail: Documents, user: str = "") -> None:
        """Learns one message at a time, from a user or the postmaster."""

    def replay(self) -> None:
        """Does whatever upkeep the filter has."""

    def flags(self, mail: Documents) -> list[bool | None]:
        """For a user who has made no reports. None while it is not ready."""


class Tamis:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.model = bench.empty_model("--profile", "mail")

    def learn(self, mail: Documents, automatic: bool = False) -> None:
        self.bench.learn(*["--automatic"] * automatic, self.bench.input(mail),
                         model=self.model)

    def report(self, mail: Documents, user: str = "") -> None:
        for message in mail:
            self.bench.learn(*["--user", user] * bool(user), "--format",
                             "mail", "--label", message.label, message.path,
                             model=self.model)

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

    def report(self, mail: Documents, user: str = "") -> None:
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


class Figure(NamedTuple):
    text: str
    target: str = ""


Figures = Iterator[tuple[str, Figure]]
Scenario = Callable[[Documents, Callable[[], Filter]], Figures]


@cache
def mailbox(bench: Bench, name: str) -> Documents:
    """All messages in order of arrival. Enron's have no headers."""
    if name in INDEXED:
        return bench.read(name, "all")
    return [bench.message(text.label, b"\n" + text.content)
            for text in bench.read(name, "all")]


def split(mail: Documents) -> tuple[Documents, Documents]:
    return [m for i, m in enumerate(mail) if i % 5 != 4], mail[4::5]


def labelled(label: str, mail: Documents) -> Documents:
    return [message._replace(label=label) for message in mail]


def having(mail: Documents, pattern: bytes) -> Documents:
    """The messages whose headers match."""
    return [m for m in mail if re.search(
        pattern, m.content.partition(b"\n\n")[0], re.I | re.M)]


def without(mail: Documents, some: Documents) -> Documents:
    paths = {message.path for message in some}
    return [message for message in mail if message.path not in paths]


def in_folder(name: str, mail: Documents) -> Documents:
    return [m for m in mail if m.path and m.path.parent.name.startswith(name)]


def percent(flags: Sequence[bool | None]) -> float:
    return 100 * flags.count(True) / max(len(flags), 1)


def figure(share: float | None, lost: int, ham: int, least: float | None,
           most: float | None) -> Figure:
    """`share` is the % of spam that is flagged, if there is any spam."""
    texts = [f"{lost} of {ham}"]
    targets = [] if most is None else [f"lost {at_most(lost, most)}"]
    if share is not None:
        texts.insert(0, f"{share:.1f}%")
        if least is not None:
            targets.insert(0, at_least(share, least))
    return Figure(", ".join(texts), ", ".join(targets))


def outcome(mail: Documents, flags: Sequence[bool | None],
            least: float | None = None, most: float | None = None) -> Figure:
    """Leaves out what came before the filter was ready."""
    spam, ham = ([flag for message, flag in zip(mail, flags)
                  if message.label == label and flag is not None]
                 for label in ("spam", "ham"))
    return figure(percent(spam) if spam else None, ham.count(True), len(ham),
                  least, most)


def judged(trained: Filter, mail: Documents, least: float | None = None,
           most: float | None = None) -> Figure:
    return outcome(mail, trained.flags(mail), least, most)


def now_and_replayed(what: str, trained: Filter, mail: Documents,
                     least: float | None = None,
                     most: float | None = None) -> Figures:
    yield what, judged(trained, mail, least, most)
    trained.replay()
    yield "the same, after a replay", judged(trained, mail, least, most)


def past_and_next(mail: Documents) -> tuple[Documents, Documents, Documents]:
    """What is learned, what is scored, and what is left to report."""
    return mail[:10000], mail[10000:22000], mail[22000:]


def from_the_past(mail: Documents, new: Callable[[], Filter]) -> Figures:
    past, test, _ = past_and_next(mail)
    ham, spam = only("ham", past), only("spam", past)
    wrong = [*labelled("ham", spam[49::50]), *labelled("spam", ham[199::200])]
    for what, lessons, least, most in (
            ("all of it", past, 91, 1),
            ("every 50th spam and 200th ham mislabelled",
             [*without(past, wrong), *wrong], 90, 1),
            ("its last 200 ham and 1,200 spam", ham[-200:] + spam[-1200:],
             86, 2),
            ("its last 2,000 ham and 50 spam", ham[-2000:] + spam[-50:],
             75, 1)):
        (trained := new()).learn(lessons)
        yield what, judged(trained, test, least, most)


def one_user(mail: Documents, new: Callable[[], Filter]) -> Figures:
    past, test, later = past_and_next(mail)
    for count, real, given, least, most in ((200, "spam", "ham", 86, None),
                                            (100, "ham", "spam", None, 15)):
        (trained := new()).learn(past)
        trained.report(labelled(given, only(real, later)[::10][:count]), "eve")
        yield from now_and_replayed(f"reports {count} {real} as {given}",
                                    trained, test, least, most)


def twenty_users(mail: Documents, new: Callable[[], Filter]) -> Figures:
    (trained := new()).learn(mail[:2000])
    chance = random.Random(1)
    stream = mail[2000:]
    flags: list[bool | None] = []
    for start in range(0, len(stream), 25):
        arrived = stream[start:start + 25]
        flags += trained.flags(arrived)
        for message, flag in zip(arrived, flags[start:]):
            spam = message.label == "spam"
            user, draw = f"user{chance.randrange(20)}", chance.random()
            if flag != spam and draw < (0.5 if spam else 0.8):
                trained.report([message], user)
    yield "the next 20,000", outcome(stream[:20000], flags, 97, 10)
    yield "the rest", outcome(stream[20000:], flags[20000:])


def new_list(mail: Documents, new: Callable[[], Filter]) -> Figures:
    for name in "linux.ie", "sourceforge.net":
        its = having(mail, re.escape(name.encode()))
        (trained := new()).learn(without(mail, its))
        trained.report(only("spam", its)[:30])
        ham = only("ham", its)
        yield from now_and_replayed(f"30 spam of {name} are reported: its ham",
                                    trained, ham, most=len(ham) // 50)


def newsletter(mail: Documents, new: Callable[[], Filter]) -> Figures:
    issues = having(mail, rb"^From:.*newsletter\.online\.com")
    (trained := new()).learn(without(mail, issues[50:]))
    trained.report(labelled("spam", issues[50:53]), "eve")
    yield from now_and_replayed("one user junks three issues: the next",
                                trained, issues[53:83], most=0)


def phishing(mail: Documents, new: Callable[[], Filter]) -> Figures:
    spam, posts = only("spam", mail), in_folder("list", mail)
    (trained := new()).learn([*spam[:2000], *posts])
    yield ("other phishing, and notices", judged(
        trained, [*spam[2000:], *in_folder("notices", mail)], 93, 8))
    yield "learned ham, sent again from webmail", judged(trained, [
        trained.bench.message(
            "ham", (WEBMAIL_HEADERS + take_apart(post).page).encode())
        for post in posts[-200:]], most=0)


def wrong_labels(mail: Documents, new: Callable[[], Filter]) -> Figures:
    train, test = split(mail)
    (clean := new()).learn(train)
    yield "clean", judged(clean, test)
    spam = shuffled(only("spam", train))
    wrong = len(spam) // 50
    (noisy := new()).learn(
        [*only("ham", train), *labelled("ham", spam[:wrong]), *spam[wrong:]])
    yield "2% of spam labelled ham", judged(noisy, test)

    ten = shuffled(only("spam", test))[:10]
    clean.report(labelled("ham", ten))
    yield from now_and_replayed("ten spam reported as ham", clean,
                                without(test, ten))


def reports(mail: Documents, new: Callable[[], Filter]) -> Figures:
    train, test = split(mail)
    (trained := new()).learn(train)
    spam = only("spam", test)
    missed = [m for m, flag in zip(spam, trained.flags(spam)) if not flag]
    trained.report(missed)
    for when in "at once", "after a replay":
        yield (f"reported spam that is flagged when it returns, {when}",
               Figure(f"{trained.flags(missed).count(True)} of {len(missed)}"))
        trained.replay()


def sender(message: Document) -> str:
    headers = email.parser.BytesHeaderParser().parsebytes(message.content)
    return email.utils.parseaddr(str(headers["From"]))[1].lower()


def unknown_ham(mail: Documents, new: Callable[[], Filter]) -> Figures:
    hard = in_folder("hard-ham", mail)
    train, test = split(mail)
    spam = only("spam", test)
    (trained := new()).learn(without(train, hard))
    yield "hard-ham is never taught", judged(trained, [*spam, *hard], 95,
                                             0.08 * len(hard))
    rescued: list[Document] = []
    for message in hard:
        if len(rescued) < 20 and trained.flags([message])[0]:
            trained.report([message])
            rescued.append(message)
    rest = without(hard, rescued)
    yield "the same, after up to 20 rescues", judged(trained, [*spam, *rest])
    senders = set(map(sender, rescued))
    yield "other mail of rescued senders", judged(
        trained, [m for m in rest if sender(m) in senders] or rescued)


def arrival_day(message: Document) -> int:
    """By the top Received header, or else the From line, or else Date."""
    headers = email.parser.BytesHeaderParser().parsebytes(message.content)
    for stamp in (str(headers["Received"]).rpartition(";")[2],
                  " ".join((headers.get_unixfrom() or "").split()[2:]),
                  str(headers["Date"])):
        if date := email.utils.parsedate_tz(stamp):
            return email.utils.mktime_tz(date) // DAY
    return 0


def day_by_day(mail: Documents, trained: Filter, kept_share: float) -> Figure:
    chance = random.Random(1)
    days = itertools.accumulate(map(arrival_day, mail),
                                lambda latest, day: max(latest, day))
    inbox: list[tuple[int, Document]] = []
    flags: list[bool | None] = []
    for today, group in itertools.groupby(zip(days, mail), lambda m: m[0]):
        if read := [message for day, message in inbox if day < today - 3]:
            trained.learn(labelled("ham", read), automatic=True)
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
        yield what, our.text, their.text, our.target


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
    least, most, worst = ONLINE_TARGETS.get(name, (None, None, None))
    ours = figure(100 * report["spam_caught"] / spam, report["ham_lost"], ham,
                  least, most)
    yield ("once Tamis is ready", ours.text,
           outcome(mail[start:], flags[start:]).text, ours.target)
    ranking = report["one_minus_roca_percent"]
    yield ("1-ROCA%", f"{ranking:.4f}", f"{100 * (1 - area):.4f}",
           at_most(ranking, worst) if worst else "")


def little_ham(mail: Documents, new: Callable[[], Filter]) -> Figures:
    ham, spam = (only(label, shuffled(mail)) for label in ("ham", "spam"))
    (trained := new()).learn(spam[:500] + ham[:50])
    yield "500 spam and 50 ham", judged(trained, spam[500:] + ham[50:])


if __name__ == "__main__":
    main(argparse.ArgumentParser(description=__doc__), Table(
        "The spam flag: spam flagged, and ham lost.",
        ("Situation", "Tamis", "bogofilter", "Target"), {
            **{f"online-{name}": partial(online, name)
               for name in (TREC, *MAILBOXES)},
            **{f"{title}-{name}": partial(side_by_side, scenario, name)
               for title, scenario in (("wrong", wrong_labels),
                                       ("reports", reports))
               for name in MAILBOXES},
            **{title: partial(side_by_side, scenario, name)
               for title, scenario, name in (
                   ("past", from_the_past, TREC),
                   ("one-user", one_user, TREC),
                   ("twenty-users", twenty_users, TREC),
                   ("new-list", new_list, MAIL),
                   ("newsletter", newsletter, MAIL),
                   ("unknown-ham", unknown_ham, MAIL),
                   ("phishing", phishing, "recent"),
                   ("nightly", nightly, MAIL),
                   ("little-ham", little_ham, MAIL))},
        }))
