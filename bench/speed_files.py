"""Speed with files in and results out, for bench/speed.py."""

import re
import shutil
import string
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from common import (MAIL, PEERS, Bench, Document, Lines, Row, Skipped, at_most,
                    check, find, only, run)
from timing import (MB, SHORT, Documents, Usage, against, best, check_labels,
                    check_results, compare, in_python, measure, timed, varied)

Writer = Callable[[Bench, Documents], Path]


class Work(NamedTuple):
    train: Documents
    test: Documents


class Costs(NamedTuple):
    learn: Usage
    score: Usage


def tamis_score(bench: Bench, model: Path, test: Documents,
                *words: object) -> Usage:
    return measure(bench, [bench.program, "score", "-m", model, *words],
                   partial(check_results, documents=test))


def tamis_learn(bench: Bench, model: Path, count: int,
                *words: object) -> Usage:
    return measure(bench, [bench.program, "learn", "-m", model, *words],
                   lambda _: check_lessons(bench, model, count),
                   partial(shutil.rmtree, model, ignore_errors=True))


def check_lessons(bench: Bench, model: Path, count: int) -> None:
    lessons = sum(bench.info(model)["lessons"].values())
    # Real mail has a few duplicates, which count once.
    check(0.99 * count <= lessons <= count, f"{lessons} lessons, not {count}")


def tamis(bench: Bench, work: Work, *options: object,
          write: Writer = Bench.input) -> Costs:
    model = bench.path()
    return Costs(tamis_learn(bench, model, len(work.train), *options,
                             write(bench, work.train)),
                 tamis_score(bench, model, work.test, write(bench, work.test)))


def paths(bench: Bench, mail: Documents) -> Path:
    return bench.write(str(message.path).encode() for message in mail)


def bogofilter(bench: Bench, work: Work) -> Costs:
    def learn() -> Usage:
        shutil.rmtree(folder, ignore_errors=True)
        ham, spam = (timed(bench, *command, flag,
                           stdin=paths(bench, only(label, work.train)))[0]
                     for flag, label in (("-n", "ham"), ("-s", "spam")))
        return Usage(ham.cpu + spam.cpu, ham.wall + spam.wall,
                     max(ham.memory, spam.memory))

    def verify(output: str) -> None:
        check_labels(["spam" if float(line.split()[-1]) > 0.5 else "ham"
                      for line in output.splitlines()], work.test)

    folder = bench.path()
    command = [find("bogofilter"), "-C", "-e", "-b", "-d", folder]
    return Costs(best(bench, learn), measure(bench, [*command, "-TT"], verify,
                                             stdin=paths(bench, work.test)))


def cleaned(document: Document) -> bytes:
    """Lower-case words, for the peers that only split at spaces."""
    marks = string.punctuation.encode()
    text = document.content.lower().translate(
        bytes.maketrans(marks, b" " * len(marks)))
    # Each Chinese character is a word.
    return re.sub(rb"[\xe3-\xe9][\x80-\xbf]{2}", rb" \g<0> ", text)


def vowpal_wabbit(bench: Bench, work: Work) -> Costs:
    python = PEERS / "conda/bin/python"
    if not python.exists():
        raise Skipped("vowpalwabbit is missing")
    labels = sorted({d.label for d in work.train})
    binary = len(labels) == 2
    numbers = dict(zip(labels, (-1, 1) if binary else range(1, 1001)))
    train, test = (bench.write(b"%d | %s" % (numbers[d.label], cleaned(d))
                               for d in part) for part in work)
    model, output = bench.path(), bench.path()
    costs = Costs(
        in_python(bench, python, "vw", "-d", train, "-f", model, "-b", 22,
                  "--ngram", 2, "--loss_function", "logistic",
                  "--binary" if binary else f"--oaa={len(labels)}"),
        in_python(bench, python, "vw", "-d", test, "-i", model, "-t",
                  "-p", output))
    names = {str(number): label for label, number in numbers.items()}
    check_labels([names[n] for n in output.read_text().split()], work.test)
    return costs


def fasttext(bench: Bench, work: Work) -> Usage:
    """Only scoring is timed, and more epochs would not change its cost."""
    model, command = bench.path(), find("fasttext")
    train = bench.write(b"__label__%s %s" % (d.label.encode(), cleaned(d))
                        for d in work.train)
    long = train.stat().st_size > 20 * MB
    run(command, "supervised", "-input", train, "-output", model, "-lr", 0.5,
        "-wordNgrams", 2, "-epoch", 2, "-dim", 10 if long else 30,
        "-thread", 1)
    return measure(
        bench, [command, "predict", f"{model}.bin",
                bench.write(map(cleaned, work.test))],
        lambda output: check_labels(output.replace("__label__", "").split(),
                                    work.test))


def bulk_mail(bench: Bench) -> Lines:
    work = Work(bench.read(MAIL, "train"), bench.read(MAIL, "test") * 5)
    ours, theirs = tamis(bench, work), cache(lambda: bogofilter(bench, work))
    yield against(f"score {len(work.test)}", ours.score, "bogofilter",
                  lambda: theirs().score, 12)
    yield against(f"learn {len(work.train)}", ours.learn, "bogofilter",
                  lambda: theirs().learn, 3)


KOREAN = "nsmc_ko_part"

# Against Vowpal Wabbit and fastText in scoring, and the first in learning.
GOALS = {"imdb": (2.5, 2.5, 1.5), SHORT: (2, 2, 1), "banking77": (3, 3, 1),
         "waimai_zh": (2, 2, 1), KOREAN: (2.5, 2.5, 1.2)}


def bulk_text(name: str, bench: Bench) -> Lines:
    work = Work(bench.read(name, "train"), bench.read(name, "test"))
    if name == KOREAN:
        work = Work(work.train, list(work.test) * 5)
    elif name != "imdb":
        work = Work(varied(work.train, 5), list(work.test) * 50)
    ours, vw = tamis(bench, work), cache(lambda: vowpal_wabbit(bench, work))
    scoring, goals = f"score {len(work.test)}", GOALS[name]
    yield against(scoring, ours.score, "Vowpal Wabbit", lambda: vw().score,
                  goals[0])
    yield against(scoring, ours.score, "fastText",
                  lambda: fasttext(bench, work), goals[1])
    yield against(f"learn {len(work.train)}", ours.learn, "Vowpal Wabbit",
                  lambda: vw().learn, goals[2])


def threads(bench: Bench) -> Lines:
    for name, copies in ("imdb", 2), (MAIL, 10):
        test = bench.read(name, "test") * copies
        one, two = (tamis_score(bench, bench.trained(name), test, "--threads",
                                count, bench.input(test)) for count in (1, 2))
        yield compare(f"{name}, two threads", two, "one thread", one, 1.8,
                      "wall")


def one_filter(bench: Bench) -> Lines:
    def hundred(expected: str, *command: object) -> Usage:
        loop = 'for i in $(seq 100); do "$@" < "$0" || exit; done'
        return measure(
            bench, ["sh", "-c", loop, spam.path, *command],
            lambda output: check(output.count(expected) == 100, output[:500]))

    def theirs() -> Usage:
        command = [find("bogofilter"), "-C", "-e", "-d", bench.path()]
        for flag, label in ("-n", "ham"), ("-s", "spam"):
            run(*command, "-b", flag, stdin=paths(bench, only(label, train)))
        return hundred("X-Bogosity: Spam", *command, "-p")

    mail = bench.read("trec06p", "all")
    train = mail[:12010]
    test = sorted(only("spam", mail[12010:13000]),
                  key=lambda d: len(d.content))
    spam = test[len(test) // 2]
    model = bench.learn(bench.input(train[:-10]))
    for when, lessons in (("after a replay", train[:0]),
                          ("ten lessons later", train[-10:])):
        for lesson in lessons:
            bench.learn(bench.input([lesson]), model=model)
        yield against(f"100 processes, {when}", hundred(
            "X-Spam-Flag: YES", bench.program, "filter", "-m", model),
            "bogofilter", theirs, 1.2)


def tenfold(bench: Bench) -> Lines:
    train, model = bench.read("imdb", "train"), bench.path()
    small, large = (tamis_learn(bench, model, len(documents),
                                bench.input(documents))
                    for documents in (train, varied(train, 10)))
    growth = large.cpu / small.cpu / 10
    yield (*compare("learn ten times imdb", large, "imdb", small)[:-1],
           f"cpu per lesson {growth:.2f} {at_most(growth, 1.5)}")


ROWS: dict[str, Row] = {
    "bulk-mail": bulk_mail,
    **{f"bulk-{name}": partial(bulk_text, name) for name in GOALS},
    "threads": threads,
    "filter": one_filter,
    "tenfold": tenfold,
}
