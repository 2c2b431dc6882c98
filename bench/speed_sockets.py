"""Speed over sockets, for bench/speed.py."""

import contextlib
import json
import random
import re
import resource
import shutil
import statistics
import string
import time
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import psutil

from common import (BUILD, MAIL, Bench, Daemon, Document, Json, Lines, Row,
                    Skipped, at_most, check, find, free_port, run, server,
                    shuffled, wait_until)
from speed_files import check_lessons, tamis_score
from timing import (HERE, MB, SHORT, Documents, Usage, against, best,
                    check_labels, check_results, compare, least, unpacked)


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
    # Rspamd learns a message only once, so each gets one attempt.
    yield against(f"learn {len(train)}, 16 clients", attempt(),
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
    start = time.time()
    with bench.serve(model) as daemon:
        quiet, crowded = alone(daemon), together(daemon)
        busy = learning(daemon)
        saved = any(file.stat().st_mtime > start
                    for file in model.glob("snapshot*"))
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


ROWS: dict[str, Row] = {
    "socket-learn": socket_learn,
    **{f"socket-{name}": partial(socket_score, name) for name in PROTOCOLS},
    "crowd": crowd,
    "resident": resident,
    "pipeline": pipeline,
    "cluster": cluster,
}
