#!/usr/bin/python3
"""Times Tamis and its peers on the same data, after checking their answers.

docs/benchmarks.md gives the method of each row.
"""

import argparse
import contextlib
import csv
import importlib.util
import json
import mailbox
import os
import random
import re
import resource
import shutil
import statistics
import string
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import psutil

from common import (BUILD, MAIL, Bench, Daemon, Document, Json, Lines, Row,
                    Skipped, Table, at_least, at_most, check, free_port, main,
                    only, run, server, share_right, shuffled, wait_until)

HERE = Path(__file__).resolve().parent
PEERS = BUILD / "peers"
MB = 10**6
SHORT = "airline_tweets"
Documents = Sequence[Document]
Writer = Callable[[Bench, Documents], Path]


# Measuring


class Usage(NamedTuple):
    cpu: float  # Seconds, in all threads and processes.
    wall: float
    memory: float  # Bytes.
    p50: float = 0  # Seconds, for requests over a socket.
    p99: float = 0

    def __str__(self) -> str:
        text = f"{self.cpu:.3f} / {self.wall:.3f} / {self.memory / MB:.0f}"
        if self.p99:
            text += f"; p50 {self.p50 * 1e3:.2f}, p99 {self.p99 * 1e3:.2f} ms"
        return text


def least(usages: Sequence[Usage]) -> Usage:
    return Usage(*(min(figures) for figures in zip(*usages)))


def best(bench: Bench, attempt: Callable[[], Usage]) -> Usage:
    """The least of each figure over a few attempts, or one if it is slow."""
    deadline = time.monotonic() + bench.options.patience
    usages = [attempt()]
    while len(usages) < bench.options.runs and time.monotonic() < deadline:
        usages.append(attempt())
    return least(usages)


def timed(bench: Bench, *words: object,
          stdin: Path | None = None) -> tuple[Usage, str]:
    """One command's cost and output."""
    def children() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    # A child of this process would report this process's peak memory.
    memory, output = bench.folder / "memory", bench.folder / "output"
    cpu, wall = children(), time.monotonic()
    run(find("time"), "-f", "%M", "-o", memory, *words, stdin=stdin,
        stdout=output)
    return (Usage(children() - cpu, time.monotonic() - wall,
                  1024 * int(memory.read_text())), output.read_text())


def measure(bench: Bench, words: Sequence[object],
            verify: Callable[[str], object] = str,
            prepare: Callable[[], object] = str,
            stdin: Path | None = None) -> Usage:
    """Times a command. A run counts only if `verify` accepts its output."""
    def attempt() -> Usage:
        prepare()
        usage, output = timed(bench, *words, stdin=stdin)
        verify(output)
        return usage

    return best(bench, attempt)


def check_labels(labels: Sequence[str], documents: Documents) -> None:
    """Requires a tenth fewer errors than the commonest label would make."""
    commonest = max(Counter(d.label for d in documents).values())
    right = share_right(labels, documents)
    check(1 - right < 0.9 * (1 - commonest / len(documents)),
          f"only {right:.1%} of the answers are right")


def check_results(output: str, documents: Documents) -> None:
    """The same for Tamis's output, in TSV or JSON lines."""
    lines = output.split("\n")[:-1]
    check_labels([json.loads(line)["label"] for line in lines]
                 if output.startswith("{")
                 else [line.split("\t")[1] for line in lines[1:]], documents)


def find(program: str) -> str:
    path = shutil.which(program, path=f"{PEERS}/usr/bin:{os.environ['PATH']}")
    if not path:
        raise Skipped(f"{program} is missing")
    return path


def unpacked(program: str, *settings: str) -> list[object]:
    """The command for a peer, which may need the libraries beside it."""
    folders = [PEERS / "usr/lib", *PEERS.glob("usr/lib/*-linux-gnu"),
               PEERS / "usr/lib/rspamd"]
    return ["env", f"LD_LIBRARY_PATH={':'.join(map(str, folders))}", *settings,
            find(program)]


def in_python(bench: Bench, python: object, *words: object) -> Usage:
    return best(bench, lambda: Usage(
        *json.loads(run(python, HERE / "in_python.py", *words))))


def compare(work: str, ours: Usage, peer: str, theirs: Usage, goal: float = 0,
            figure: str = "cpu") -> list[object]:
    """A line of ratios, each above 1 where Tamis is ahead."""
    ratios = {name: their / our for name, our, their
              in zip(Usage._fields, ours, theirs) if our}
    return [work, ours, peer, theirs,
            *(f"{ratios[name]:.2f}" for name in Usage._fields[:3]),
            f"{figure} {ratios[figure]:.2f} {at_least(ratios[figure], goal)}"
            * bool(goal)]


def against(work: str, ours: Usage, peer: str, theirs: Callable[[], Usage],
            goal: float = 0, figure: str = "cpu") -> list[object]:
    """The same for a peer that may be missing."""
    try:
        return compare(work, ours, peer, theirs(), goal, figure)
    except Skipped as reason:
        return [work, ours, peer, f"skipped: {reason}"]


def varied(documents: Documents, copies: int) -> list[Document]:
    """Copies that each swap two letters, and so bring words of their own."""
    def swap(copy: int) -> bytes:
        # Bytes from 0xa0 on can stand for each other inside UTF-8.
        pairs = [b"cdfgmpuwyb"[copy - 1:copy + 1], bytes([0xa0 + copy, 0xb0])]
        return bytes.maketrans(b"".join(pairs),
                               b"".join(pair[::-1] for pair in pairs))

    return [*documents, *(d._replace(content=d.content.translate(table))
                          for table in map(swap, range(1, copies))
                          for d in documents)]


# Files in, results out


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


def bogofilter(bench: Bench, work: Work) -> Costs:
    def names(documents: Documents) -> Path:
        return bench.write(str(d.path).encode() for d in documents)

    def learn() -> Usage:
        shutil.rmtree(folder, ignore_errors=True)
        ham, spam = (timed(bench, *command, flag,
                           stdin=names(only(label, work.train)))[0]
                     for flag, label in (("-n", "ham"), ("-s", "spam")))
        return Usage(ham.cpu + spam.cpu, ham.wall + spam.wall,
                     max(ham.memory, spam.memory))

    def verify(output: str) -> None:
        check_labels(["spam" if float(line.split()[-1]) > 0.5 else "ham"
                      for line in output.splitlines()], work.test)

    folder = bench.path()
    command = [find("bogofilter"), "-C", "-e", "-b", "-d", folder]
    return Costs(best(bench, learn), measure(bench, [*command, "-TT"], verify,
                                             stdin=names(work.test)))


def cleaned(document: Document) -> bytes:
    """Lower-case words, for the peers that only split at spaces."""
    marks = string.punctuation.encode()
    return document.content.lower().translate(
        bytes.maketrans(marks, b" " * len(marks)))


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
                  lambda: theirs().score, 5)
    yield against(f"learn {len(work.train)}", ours.learn, "bogofilter",
                  lambda: theirs().learn, 2)


def bulk_text(name: str, bench: Bench) -> Lines:
    work = Work(bench.read(name, "train"), bench.read(name, "test"))
    if name != "imdb":
        work = Work(varied(work.train, 5), list(work.test) * 50)
    ours, vw = tamis(bench, work), cache(lambda: vowpal_wabbit(bench, work))
    scoring = f"score {len(work.test)}"
    yield against(scoring, ours.score, "Vowpal Wabbit", lambda: vw().score, 2)
    yield against(scoring, ours.score, "fastText",
                  lambda: fasttext(bench, work), 8 if name == "imdb" else 2)
    yield against(f"learn {len(work.train)}", ours.learn, "Vowpal Wabbit",
                  lambda: vw().learn, 1)


def threads(bench: Bench) -> Lines:
    for name, copies in ("imdb", 2), (MAIL, 10):
        test = bench.read(name, "test") * copies
        one, two = (tamis_score(bench, bench.trained(name), test, "--threads",
                                count, bench.input(test)) for count in (1, 2))
        yield compare(f"{name}, two threads", two, "one thread", one, 1.8,
                      "wall")


def one_filter(bench: Bench) -> Lines:
    def hundred(expected: str, *words: object) -> Usage:
        loop = 'for i in $(seq 100); do "$@" < "$0" || exit; done'
        return measure(
            bench, ["sh", "-c", loop, spam.path, bench.program, *words],
            lambda output: check(output.count(expected) == 100, output[:500]))

    model = bench.learn(bench.input(bench.read(MAIL, "train")),
                        bench.corpus("enron1", "all.tsv"),
                        bench.corpus("enron2", "all.tsv"))
    features = bench.info(model)["features"]
    check(features >= 10**6, f"the model has only {features} features")
    test = sorted(only("spam", bench.read(MAIL, "test")),
                  key=lambda d: len(d.content))
    spam = test[len(test) // 2]
    yield compare(f"100 processes, {features} features",
                  hundred("X-Spam-Flag: YES", "filter", "-m", model),
                  "tamis --version", hundred("tamis ", "--version"), 1 / 3,
                  "wall")


def tenfold(bench: Bench) -> Lines:
    train, model = bench.read("imdb", "train"), bench.path()
    small, large = (tamis_learn(bench, model, len(documents),
                                bench.input(documents))
                    for documents in (train, varied(train, 10)))
    growth = large.cpu / small.cpu / 10
    yield (*compare("learn ten times imdb", large, "imdb", small)[:-1],
           f"cpu per lesson {growth:.2f} {at_most(growth, 1.5)}")


# Sockets


def family(*processes: psutil.Process) -> list[psutil.Process]:
    return [member for process in processes
            for member in (process, *process.children(recursive=True))]


def cpu_seconds(processes: Sequence[psutil.Process]) -> float:
    # Linux's clock_getcpuclockid(): /proc counts only in hundredths.
    return sum(time.clock_gettime(~p.pid << 3 | 2) for p in processes)


def load(bench: Bench, daemon: Daemon, protocol: str, scores: Documents,
         lessons: Documents = (), connections: int = 1) -> Usage:
    """The daemon's cost and the scoring's latency, or else the learning's."""
    program = BUILD / "bench/tamis_load"
    if not program.exists():
        raise Skipped("tamis_load is not built")
    requests = bench.write(
        json.dumps(document.request(op), ensure_ascii=False).encode()
        for op, part in (("score", scores), ("learn", lessons))
        for document in part)
    processes = family(*daemon.processes)
    cpu = cpu_seconds(processes)
    result = json.loads(run(
        program, "--protocol", protocol, "--connections", connections,
        "--port", daemon.milter_port if protocol == "milter" else daemon.port,
        "--learn-port", daemon.learn_port, "--token", daemon.token,
        stdin=requests))
    cpu = cpu_seconds(processes) - cpu
    requests.unlink()
    if lessons:
        replies = result["learn"]["replies"]
        learned = sum('"success":true' in reply for reply in replies)
        # Rspamd declines very short messages and ones like an earlier one.
        check(learned > 0.9 * len(lessons), f"only {learned} were learned")
    if scores:
        check_replies(protocol, result["score"]["replies"], scores)
    timing = result["score" if scores else "learn"]
    latencies = [] if protocol == "json" else [timing["p50"], timing["p99"]]
    return Usage(cpu, timing["seconds"],
                 sum(p.memory_full_info().pss for p in processes), *latencies)


def check_replies(protocol: str, replies: list[str], test: Documents) -> None:
    def is_spam(reply: str) -> bool:
        if protocol == "milter":
            check(reply[-1] in "ac", f"a message was refused: {reply!r}")
            return bool(re.search("(?i)X-Spam(-Flag)?\0 ?yes", reply))
        points = re.findall(r'(?:Spam: \w+ ; |"score":)(-?[\d.]+)', reply)
        check(points, f"a reply has no score: {reply[:200]!r}")
        return float(points[0]) > 0

    if protocol == "json":
        check_results(replies[0], test)
    else:
        check_labels(["spam" if is_spam(reply) else "ham"
                      for reply in replies], test)


class Mail(NamedTuple):
    train: Documents
    test: Documents
    later: dict[str, Documents]  # Lessons to go with each protocol's scoring.


PROTOCOLS = ("spamd", "milter", "http")


@cache
def socket_mail(bench: Bench) -> Mail:
    train = shuffled(bench.read(MAIL, "train"))
    return Mail(train[:3000], bench.read(MAIL, "test"),
                {name: train[3000 + i::3] for i, name in enumerate(PROTOCOLS)})


@cache
def socket_model(bench: Bench) -> Path:
    return bench.learn(bench.input(socket_mail(bench).train))


@contextlib.contextmanager
def redis(bench: Bench,
          *words: object) -> Iterator[tuple[psutil.Process, int]]:
    port = free_port()
    (folder := bench.path()).mkdir()
    with server([port], *unpacked("redis-server"), "--bind", "127.0.0.1",
                "--port", port, "--dir", folder, "--save", "",
                *words) as process:
        yield process, port


@cache
def rspamd(bench: Bench) -> tuple[Daemon, Usage]:
    """A trained Rspamd that lasts for the run, and what training cost."""
    share = Path(find("rspamd")).parents[1] / "share/rspamd"
    store, redis_port = bench.cleanup.enter_context(redis(bench))
    ports = {name: free_port()
             for name in ("port", "milter_port", "learn_port")}
    (folder := bench.path()).mkdir()
    config = bench.write([string.Template(
        (HERE / "rspamd.conf").read_text()).substitute(
            ports, folder=folder, share=share, redis=redis_port, token="bench",
            unused=free_port()).encode()])
    folders = [f"{name}DIR={path}" for name, path in dict(
        SHARE=share, LUALIB=share / "lualib", RULES=share / "rules",
        PLUGINS=share / "plugins", DB=folder, RUN=folder, LOG=folder,
        CONF=folder, LOCAL_CONF=folder).items()]
    process = bench.cleanup.enter_context(server(
        list(ports.values()), *unpacked("rspamd", *folders), "--no-fork",
        "--insecure", "-c", config, *(f"--var={each}" for each in folders)))
    wait_until(lambda: len(process.children()) >= 3, "Rspamd's workers")
    daemon = Daemon([process, store], token="bench", **ports)
    return daemon, load(bench, daemon, "http", (), socket_mail(bench).train,
                        16)


def socket_learn(bench: Bench) -> Lines:
    def attempt() -> Usage:
        with bench.serve(model := bench.empty_model()) as daemon:
            usage = load(bench, daemon, "http", (), train, 16)
        check_lessons(bench, model, len(train))
        return usage

    train = socket_mail(bench).train
    yield against(f"learn {len(train)}, 16 clients", best(bench, attempt),
                  "Rspamd", lambda: rspamd(bench)[1], 10, "wall")


def socket_score(protocol: str, bench: Bench) -> Lines:
    def alone(daemon: Daemon) -> Usage:
        return best(bench, lambda: load(bench, daemon, protocol, mail.test))

    def together(daemon: Daemon) -> Usage:
        return best(bench, lambda: load(bench, daemon, protocol, mail.test,
                                        connections=16))

    def learning(daemon: Daemon) -> Usage:
        return load(bench, daemon, protocol, mail.test, mail.later[protocol])

    mail = socket_mail(bench)
    model = shutil.copytree(socket_model(bench), bench.path())
    snapshot = (model / "snapshot").stat().st_mtime
    with bench.serve(model) as daemon:
        quiet, crowded = alone(daemon), together(daemon)
        busy = learning(daemon)
        saved = (model / "snapshot").stat().st_mtime != snapshot
    theirs = cache(lambda: alone(rspamd(bench)[0]))
    work = f"score {len(mail.test)}"
    yield against(work, quiet, "Rspamd", theirs, 30)
    yield against(work, quiet, "Rspamd", theirs, 10, "p99")
    yield against(f"{work}, 16 clients", crowded, "Rspamd",
                  lambda: together(rspamd(bench)[0]), 30)
    line = against("while learning" + " and saving" * saved, busy, "Rspamd",
                   lambda: learning(rspamd(bench)[0]), 10, "p99")
    line[4:7] = [""] * 3  # Each scores for as long as its lessons last.
    yield line


def crowd(bench: Bench) -> Lines:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with bench.serve(socket_model(bench)) as daemon:
        for protocol in PROTOCOLS:
            usage = load(bench, daemon, protocol, socket_mail(bench).test, (),
                         1000)
            yield f"{protocol}, 1,000 connections", usage, *[""] * 5, (
                "no error: met")


def resident(bench: Bench) -> Lines:
    def line(how: str, model: Path, lessons: Documents) -> Sequence[object]:
        with bench.serve(model) as daemon:
            if lessons:
                load(bench, daemon, "http", (), lessons, 16)
                bench.settle(model)
            usage = load(bench, daemon, "http", mail.test)
            size = daemon.processes[0].memory_info().rss / MB
        return (f"{len(mail.train)} messages learned {how}", usage, *[""] * 5,
                f"resident MB {size:.0f} {at_most(size, 40)}")

    mail = socket_mail(bench)
    yield line("beforehand", socket_model(bench), ())
    yield line("by the daemon", bench.empty_model(), mail.train)


def pipeline(bench: Bench) -> Lines:
    for name, copies in ("imdb", 1), (SHORT, 50):
        model, test = bench.trained(name), bench.read(name, "test") * copies
        with bench.serve(model, "--threads", 1) as daemon:
            ours = best(bench, lambda: load(bench, daemon, "json", test))
        yield compare(
            f"{name}, {len(test)} JSON lines", ours, "tamis score",
            tamis_score(bench, model, test, "--threads", 1, "--output",
                        "jsonl", bench.input(test)), 0.6, "wall")


def cluster(bench: Bench) -> Lines:
    def delay(lesson: Document) -> float:
        def answer(node: Daemon) -> Json:
            return node.ask(lesson.request("score"))

        time.sleep(random.uniform(0, 0.04))  # Out of step with any timer.
        before = answer(nodes[0])
        start = time.monotonic()
        nodes[0].ask(lesson.request("learn"))
        after = answer(nodes[0])
        check(after != before, "a lesson changed nothing")
        wait_until(lambda: all(answer(node) == after for node in nodes[1:]),
                   "a lesson to spread", pause=0.0005)
        return 1000 * (time.monotonic() - start)

    mail = socket_mail(bench)
    with contextlib.ExitStack() as stack:
        _, port = stack.enter_context(redis(bench, "--appendonly", "yes",
                                            "--appendfsync", "always"))
        log = "--log", f"redis://127.0.0.1:{port}"
        models = [bench.learn(*log, bench.input(mail.train)), bench.path(),
                  bench.path()]
        nodes = [stack.enter_context(bench.serve(m, *log)) for m in models]
        lone = stack.enter_context(bench.serve(socket_model(bench)))
        wait_until(lambda: len({bench.info(m)["digest"] for m in models}) == 1,
                   "the nodes to agree")
        # In turns, since the difference is smaller than a machine's drift.
        turns = [[load(bench, node, "http", mail.test)
                  for node in (nodes[1], lone)] for _ in range(7)]
        shared, alone = map(least, zip(*turns))
        yield compare("score in a cluster", shared, "alone", alone, 0.95)
        delays = [delay(lesson) for lesson in mail.later["http"][:200]]
    p50, p99 = statistics.quantiles(delays, n=100)[49::49]
    yield ("a lesson shows on two other nodes",
           f"p50 {p50:.1f}, p99 {p99:.1f} ms", *[""] * 5,
           f"p99 ms {at_most(p99, 50)}")


# Everything else, at two sizes. A job gives (work, documents, Tamis's usage)
# and perhaps scikit-learn's.

Steps = Iterator[tuple[str, int, Usage, Usage | None]]
Job = Callable[[Bench, int], Steps]


def growth(job: Job) -> Row:
    def row(bench: Bench) -> Lines:
        for (work, few, small, _), (_, many, large, peer) in zip(
                list(job(bench, 1)), job(bench, 10)):
            each, later = 1e6 * small.cpu / few, 1e6 * large.cpu / many
            yield (work, few, small, large, f"{each:.1f}", f"{later:.1f}",
                   f"{later / each:.2f}",
                   f"{peer.cpu / large.cpu:.1f}" if peer else "")

    return row


def scaled(bench: Bench, name: str, scale: int) -> Work:
    """Some of a training set in varied copies, and a repeated test set."""
    return Work(varied(bench.read(name, "train")[:5000], scale),
                bench.read(name, "test") * 2 * scale)


def steps(work: Work, ours: Costs, theirs: Costs | None = None) -> Steps:
    for i, name in enumerate(Costs._fields):
        yield name, len(work[i]), ours[i], theirs[i] if theirs else None


def write_csv(bench: Bench, documents: Documents) -> Path:
    with (path := bench.path(".csv")).open("w", newline="") as file:
        csv.writer(file).writerows([("label", "text"), *(
            (d.label, d.content.decode()) for d in documents)])
    return path


def write_jsonl(bench: Bench, documents: Documents) -> Path:
    return bench.write((json.dumps(
        {"label": d.label, "text": d.content.decode()}).encode()
        for d in documents), ".jsonl")


def write_compressed(program: str, suffix: str, bench: Bench,
                     documents: Documents) -> Path:
    run(find(program), "-1", path := bench.input(documents))
    return Path(f"{path}{suffix}")


def text_job(name: str, write: Writer, bench: Bench, scale: int) -> Steps:
    work = scaled(bench, name, scale)
    return steps(work, tamis(bench, work, write=write))


def write_mbox(bench: Bench, documents: Documents) -> Path:
    with contextlib.closing(mailbox.mbox(path := bench.path())) as box:
        for document in documents:
            box.add(document.content)
    return path


def write_maildir(bench: Bench, documents: Documents) -> Path:
    mailbox.Maildir(path := bench.path())  # Its add() syncs every message.
    for i, document in enumerate(documents):
        (path / f"cur/{i:06}.example:2,S").write_bytes(document.content)
    return path


def mailbox_job(write: Writer, bench: Bench, scale: int) -> Steps:
    train = shuffled(bench.read(MAIL, "train"))[:480 * scale]
    test = bench.read(MAIL, "test")[::2] * scale
    ham = only("ham", train)
    yield "learn", len(ham), tamis_learn(
        bench, bench.path(), len(ham), "--label", "ham",
        write(bench, ham)), None
    yield "score", len(test), tamis_score(
        bench, bench.trained(MAIL), test, write(bench, test)), None


def scikit_learn(bench: Bench, name: str, work: Work, write: Writer) -> Costs:
    if not importlib.util.find_spec("sklearn"):
        raise Skipped("scikit-learn is missing")
    model, output = bench.path(), bench.path()
    costs = Costs(in_python(bench, sys.executable, "learn", name,
                            write(bench, work.train), model),
                  in_python(bench, sys.executable, "score", name,
                            write(bench, work.test), model, output))
    check_labels(output.read_text().split(), work.test)
    return costs


def textbook_job(kind: str, bench: Bench, scale: int) -> Steps:
    work = scaled(bench, "rt_polarity", scale)
    return steps(work, tamis(bench, work, "--kind", kind, "--ngrams", 2),
                 scikit_learn(bench, f"{kind.title()}NB", work, Bench.input)
                 if scale > 1 else None)


def table_job(name: str, label: int, peer: str, bench: Bench,
              scale: int) -> Steps:
    def write(bench: Bench, rows: Documents) -> Path:
        return bench.write([b"label," + header.content, *(
            row.label.encode() + b"," + row.content for row in rows)], ".csv")

    lines = bench.corpus(name, f"{name}.csv").read_bytes().splitlines()
    header, *rows = (Document(cells.pop(label).decode(), b",".join(cells))
                     for cells in (line.split(b",") for line in lines))
    rows *= 10000 // len(rows) * scale
    work = Work(rows, rows)
    return steps(work, tamis(bench, work, "--kind", "table", write=write),
                 scikit_learn(bench, peer, work, write) if scale > 1 else None)


def analysis_job(bench: Bench, scale: int) -> Steps:
    def check_report(output: str) -> None:
        report = json.loads(output)
        check(report["documents"] == len(train)
              and report["accuracy"] > report["no_information_rate"], output)

    train = varied(bench.read(SHORT, "train")[:2000], scale)
    test = bench.read(SHORT, "test") * scale
    yield "explain", len(test), measure(
        bench, [bench.program, "explain", "-m", bench.trained(SHORT),
                "--json", bench.input(test)],
        partial(check_results, documents=test)), None
    for method in "--online", "--folds=5":
        yield f"eval {method}", len(train), measure(
            bench, [bench.program, "eval", "--json", method,
                    bench.input(train)],
            check_report), None
    few = varied(train[:500], scale)
    yield "tune", len(few), measure(
        bench, [bench.program, "tune", bench.input(few)],
        lambda output: check("--alpha" in output, output)), None


def upkeep_job(bench: Bench, scale: int) -> Steps:
    def change(lessons: int, *words: object) -> Usage:
        def restore() -> None:
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(model, copy)

        return measure(bench, [bench.program, *words, "-m", copy],
                       lambda _: check_lessons(bench, copy, lessons), restore)

    def check_export(_: str) -> None:
        bench.tamis("import", "-m", restored := bench.path(), backup)
        check_lessons(bench, restored, size)

    work = scaled(bench, SHORT, scale)
    size, copy, backup = len(work.train), bench.path(), bench.path()
    tenth = bench.input(work.train[:size // 10])
    model = bench.learn(bench.input(work.train[size // 10:]))
    bench.learn("--batch", "tenth", tenth, model=model)
    other = bench.learn(bench.input(varied(work.test[:2000], scale)))
    left, merged = size - size // 10, size + 2000 * scale
    yield "forget a file", size // 10, change(left, "forget", tenth), None
    yield "forget a batch", size // 10, change(
        left, "forget", "--batch", "tenth"), None
    yield "rebuild", size, change(size, "rebuild"), None
    yield "merge", merged, change(merged, "merge", other), None
    yield "export", size, measure(
        bench, [bench.program, "export", "-m", model, backup], check_export,
        partial(backup.unlink, missing_ok=True)), None


JOBS: dict[str, Job] = {
    "tsv": partial(text_job, SHORT, Bench.input),
    "csv": partial(text_job, SHORT, write_csv),
    "jsonl": partial(text_job, SHORT, write_jsonl),
    "gzip": partial(text_job, SHORT, partial(write_compressed, "gzip", ".gz")),
    "zstd": partial(text_job, SHORT,
                    partial(write_compressed, "zstd", ".zst")),
    "chinese": partial(text_job, "waimai_zh", Bench.input),
    "mbox": partial(mailbox_job, write_mbox),
    "maildir": partial(mailbox_job, write_maildir),
    **{kind: partial(textbook_job, kind)
       for kind in ("multinomial", "bernoulli", "complement")},
    "numbers": partial(table_job, "pima", -1, "GaussianNB"),
    "categories": partial(table_job, "mushroom", 0, "CategoricalNB"),
    "analysis": analysis_job,
    "upkeep": upkeep_job,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3,
                        help="take the best of this many (default: 3)")
    parser.add_argument("--patience", type=float, default=2, metavar="SECONDS",
                        help="start no further run after this (default: 2)")
    main(parser, Table(
        "Speed. Usage is CPU seconds / wall seconds / MB. A ratio is the "
        "peer's figure over Tamis's.",
        ("Work", "Tamis", "Peer", "Its usage", "CPU", "Wall", "Memory",
         "Target"), {
            "bulk-mail": bulk_mail,
            **{f"bulk-{name}": partial(bulk_text, name)
               for name in ("imdb", SHORT, "banking77")},
            "threads": threads,
            "filter": one_filter,
            "tenfold": tenfold,
            "socket-learn": socket_learn,
            **{f"socket-{name}": partial(socket_score, name)
               for name in PROTOCOLS},
            "crowd": crowd,
            "resident": resident,
            "pipeline": pipeline,
            "cluster": cluster,
        }), Table(
        "Growth. Usage is CPU seconds / wall seconds / MB; `us` is CPU "
        "microseconds a document.",
        ("Work", "Documents", "1x", "10x", "us, 1x", "us, 10x", "Growth",
         "scikit-learn's CPU over Tamis's"),
        {f"growth-{name}": growth(job) for name, job in JOBS.items()}))
