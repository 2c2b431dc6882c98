#!/usr/bin/python3
"""Measures a site with many users who each report much mail.

docs/benchmarks.md gives the method.
"""

import argparse
import base64
import json
import random
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from common import MAIL, Bench, Daemon, Lines, Table, check, main, only, run
from timing import MB, least, timed

REPORTS_EACH = 100
RUNS = 30
Reports = Iterator[tuple[str, str, bytes]]


def reports(bench: Bench, users: int) -> Reports:
    """User, label and a short message. One in five goes against the model."""
    chance = random.Random(1)
    mail = bench.read(MAIL, "test")
    words = {label: [word for message in only(label, mail)[:300]
                     for word in message.content.decode("latin-1")
                     .partition("\n\n")[2].split()[:100] if word.isalpha()]
             for label in ("ham", "spam")}
    for number in range(users * REPORTS_EACH):
        like = chance.choice(("ham", "spam"))
        text = " ".join(chance.choices(words[like], k=12))
        other = "ham" if like == "spam" else "spam"
        yield (f"user{number % users}@example.org",
               other if chance.random() < 0.2 else like,
               f"From: {like}{chance.randrange(10**6)}@example.net\n"
               f"Message-ID: <{number}@example.net>\n\n{text}\n".encode())


def teach(daemon: Daemon, all_reports: Reports) -> int:
    """Returns the most memory that the daemon had of its own meanwhile."""
    def send() -> None:
        with connection.makefile("w") as requests:
            for user, label, message in all_reports:
                request = {
                    "op": "learn", "user": user, "label": label,
                    "message_base64": base64.b64encode(message).decode(),
                    "token": daemon.token}
                print(json.dumps(request), file=requests)
        connection.shutdown(socket.SHUT_WR)

    most = 0
    with (socket.create_connection(("127.0.0.1", daemon.port)) as connection,
          ThreadPoolExecutor(1) as pool):
        sent = pool.submit(send)
        for number, reply in enumerate(connection.makefile("rb")):
            check(b'"learned"' in reply, reply.decode())
            if number % 500 == 0:
                memory = daemon.processes[0].memory_info()
                most = max(most, memory.rss - memory.shared)
        sent.result()
    return most


def site(users: int, bench: Bench) -> Lines:
    model = bench.learn(bench.input(bench.read(MAIL, "train")))
    start = time.monotonic()
    with bench.serve(model, "--quiet") as daemon:
        memory = teach(daemon, reports(bench, users))
        seconds = time.monotonic() - start
        cpu = sum(daemon.processes[0].cpu_times()[:2])
        bench.settle(model)
    yield ("the daemon learns them: CPU s / wall s / MB",
           f"{cpu:.0f} / {seconds:.0f} / {memory / MB:.0f}")
    info = bench.info(model)
    kept = sum(sum(user["lessons"].values()) for user in info["users"])
    yield "reports that are kept", f"{kept} of {users * REPORTS_EACH}"
    yield ("of --max-memory and --max-disk: MB",
           f"{info['memory_bytes'] / MB:.0f}, {info['disk_bytes'] / MB:.0f}")

    user, _, text = next(one for one in reports(bench, users)
                         if one[1] == "spam" and b"From: ham" in one[2])
    message = bench.write([text])
    for words in (), ("--user", user):
        command = (bench.program, "filter", "-m", model, *words)
        check(not words or "X-Spam-Flag" in run(*command, stdin=message),
              "what the user has junked is not flagged")
        usage = least([timed(bench, *command, stdin=message)[0]
                       for _ in range(RUNS)])
        yield (" ".join(["filter", *words[:1]]) + ": CPU ms / MB",
               f"{1000 * usage.cpu:.1f} / {usage.memory / MB:.0f}")


if __name__ == "__main__":
    main(argparse.ArgumentParser(description=__doc__), Table(
        f"Users with {REPORTS_EACH} reports each, at the default limits.",
        ("Figure", "Tamis"),
        {f"users-{users}": partial(site, users) for users in (1000, 10000)}))
