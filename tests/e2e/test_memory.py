"""--max-memory bounds the process, and a lesson costs few writes."""

import contextlib
import http.client
import json
import random
import re
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import samples
from daemon import Daemon, wait_until
from program import PROGRAM, SANITIZE

MB = 1 << 20
LIMIT = 24 * MB

unless_sanitized = pytest.mark.skipif(
    bool(SANITIZE), reason="a sanitizer has memory of its own")


def counter(process, file, name):
    text = Path(f"/proc/{process.pid}/{file}").read_text()
    return int(re.search(name + r":\s+(\d+)", text)[1])


@contextlib.contextmanager
def within_bound(process, least=LIMIT / 4, most=2 * LIMIT + 64 * MB):
    """Watches the process's own memory, which leaves out the page cache."""
    sizes, done = [], threading.Event()

    def watch():
        with contextlib.suppress(OSError, TypeError):
            while not done.wait(0.002):
                sizes.append(1024 * counter(process, "status", "RssAnon"))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
    assert least < max(sizes) <= most


def texts(count, words=100, labels=2):
    """Most of their pairs of words are new."""
    rng = random.Random(count)
    vocabulary = [f"w{number}" for number in range(3000)]
    return [(f"label{number % labels}",
             " ".join(rng.choices(vocabulary, k=words)))
            for number in range(count)]


def tsv(rows):
    return "".join(f"{label}\t{text}\n" for label, text in rows)


def teach(daemon, requests):
    for start in range(0, len(requests), 200):
        replies = daemon.ask(*({"op": "learn", "token": daemon.token(), **each}
                               for each in requests[start:start + 200]))
        assert all("outcome" in reply for reply in replies), replies[0]


@unless_sanitized
@pytest.mark.parametrize("kind, labels", [
    ("corrected", 2), ("corrected", 100), ("multinomial", 2)])
def test_a_bulk_learn(tamis, kind, labels):
    tamis.write("rows.tsv", tsv(texts(80000, labels=labels)))
    with subprocess.Popen(
            [PROGRAM, "learn", "-m", "model", "--kind", kind, "--max-memory",
             str(LIMIT), "rows.tsv"], cwd=tamis.folder) as process:
        with within_bound(process):
            assert process.wait() == 0
    assert LIMIT / 2 < tamis.info()["memory_bytes"] <= LIMIT


@unless_sanitized
@pytest.mark.parametrize("labels", [2, 1000])
def test_a_table_of_numbers(tamis, labels):
    rng = random.Random(1)
    tamis.write("rows.csv", ",".join(f"c{n}" for n in range(20)) + ",label\n"
                + "".join(",".join(f"{rng.random():.9f}" for _ in range(20))
                          + f",l{n % labels}\n" for n in range(30000)))
    with subprocess.Popen(
            [PROGRAM, "learn", "-m", "model", "--kind", "table",
             "--max-memory", str(LIMIT), "rows.csv"],
            cwd=tamis.folder) as process:
        with within_bound(process):
            assert process.wait() == 0
    assert tamis.info()["retired"] == 0


@unless_sanitized
def test_one_user_who_teaches_huge_texts(tamis):
    tamis("learn", "-m", "model", "--max-memory", LIMIT, "--per-user",
          tamis.write("rows.tsv", tsv(texts(1000))))
    with Daemon(tamis, "-m", "model", "--quiet") as daemon:
        with within_bound(daemon.process):
            for number in range(40):
                teach(daemon, [{"label": "label0", "user": "one", "text":
                                " ".join(f"u{number}x{word}"
                                         for word in range(15000))}])
    assert tamis.info()["retired"] > 20


@unless_sanitized
@pytest.mark.parametrize("users", [0, 300])
def test_a_daemon_that_keeps_learning(tamis, users):
    tamis("learn", "-m", "model", "--max-memory", LIMIT, "--per-user",
          tamis.write("rows.tsv", tsv(texts(5000))))
    shared = tamis.info()["lessons"]
    with Daemon(tamis, "-m", "model", "--quiet") as daemon:
        with within_bound(daemon.process):
            teach(daemon, [
                {"label": label, "text": text,
                 "user": f"user{number % users}" if users else ""}
                for number, (label, text) in enumerate(texts(3000, 300))])
    if users:
        assert tamis.info()["batches"][0]["lessons"] == shared


@unless_sanitized
def test_one_message_relabelled_with_ever_new_headers(tamis):
    tamis("init", "-m", "model", "--max-memory", LIMIT)
    samples.learn_mail(tamis)
    rng = random.Random(1)
    with Daemon(tamis, "-m", "model", "--quiet") as daemon:
        for number in range(200):
            headers = "".join(
                f"X-{rng.random()}: {' '.join(rng.choices('abcdefgh', k=99))}"
                "\n" for _ in range(150))
            status, _ = daemon.http(
                "POST", "/v1/learn?label=" + ("ham", "spam")[number % 2],
                samples.message("spam", 900, headers),
                {"Content-Type": "message/rfc822",
                 "Authorization": "Bearer " + daemon.token()})
            assert status == 200
        wait_until(lambda: 1024 * counter(daemon.process, "status", "RssAnon")
                   < 64 * MB)


@unless_sanitized
@pytest.mark.parametrize("protocol", ["http", "lines"])
def test_replies_far_larger_than_their_requests(tamis, protocol):
    tamis("learn", "-m", "model",
          tamis.write("rows.tsv", tsv(texts(1000, 3, labels=1000))))
    count = 3000  # Their replies take 80 MB.
    request = json.dumps({"text": "w1"})
    with Daemon(tamis, "-m", "model", "--quiet", "--max-buffered",
                "4M") as daemon, daemon.connect() as connection:
        each = len(daemon.exchange(request.encode()))
        before = 1024 * counter(daemon.process, "status", "RssAnon")
        with within_bound(daemon.process, 0, before + 12 * MB):
            if protocol == "http":
                body = f"[{','.join([request] * count)}]"
                connection.sendall(
                    f"POST /v1/score HTTP/1.1\r\nContent-Length: {len(body)}"
                    f"\r\n\r\n{body}".encode())
                replies = http.client.HTTPResponse(connection)
                replies.begin()
            else:
                connection.sendall(f"{request}\n".encode() * count)
                connection.shutdown(socket.SHUT_WR)
                replies = connection.makefile("rb")
            wait_until(lambda: daemon.metrics()["tamis_buffered_bytes"] > 0)
            with replies:
                size = sum(map(len, iter(lambda: replies.read(MB), b"")))
        assert size == count * each + (protocol == "http")
        wait_until(lambda: daemon.metrics()["tamis_buffered_bytes"] == 0)


def test_a_lesson_costs_few_writes_in_a_large_model(tamis):
    tamis("learn", "-m", "model", tamis.write("rows.tsv", tsv(texts(12000))))
    snapshot = tamis.folder / "model/snapshot"
    before = snapshot.stat()
    assert before.st_size > 20 * MB
    with Daemon(tamis, "-m", "model", "--quiet") as daemon:
        start = {name: counter(daemon.process, "io", name)
                 for name in ("wchar", "write_bytes")}
        for label, text in texts(300, 400):
            teach(daemon, [{"label": label, "text": text}])
        wait_until((tamis.folder / "model/snapshot-update").exists)
        for name, count in start.items():
            assert counter(daemon.process, "io", name) - count < 300 * 50000
    assert snapshot.stat().st_ino == before.st_ino
    expected = tamis.info()
    snapshot.unlink()
    assert tamis.info() == expected


def test_a_backup_copied_over_a_running_daemons_model(tamis):
    tamis("learn", "-m", "backup", tamis.write("old.tsv", tsv(texts(1500))))
    tamis("learn", "-m", "other", tamis.write("new.tsv", tsv(texts(3000))))
    shutil.copytree(tamis.folder / "other", tamis.folder / "model")
    reads = [{"op": op, "text": text} for _, text in texts(3000)[:20]
             for op in ("score", "explain")]
    with Daemon(tamis, "-m", "model", "--quiet") as daemon, \
            ThreadPoolExecutor() as pool:
        done = threading.Event()

        def read_the_model():
            replies = []
            while not done.is_set():
                answers = daemon.ask(*reads)
                assert len(answers) == len(reads)
                replies += answers
            return replies

        reading = pool.submit(read_the_model)
        try:
            for source in ["other", "backup"] * 8:
                for name in ("log", "snapshot"):
                    shutil.copyfile(tamis.folder / source / name,
                                    tamis.folder / "model" / name)
                time.sleep(0.15)
        finally:
            done.set()
        # While a file is half copied, the model may say that it is damaged.
        replies = reading.result()
        scored = [reply for reply in replies if reply["status"] != "error"]
        assert scored
        for reply in scored:
            assert reply["label"] in ("label0", "label1")
            assert sum(reply["probabilities"].values()) == pytest.approx(
                1, abs=1e-5)
        assert {reply["reason"] for reply in replies
                if reply["status"] == "error"
                and "damaged" not in reply["reason"]} == set()
        expected, = tamis.score("-", model="backup", stdin="w1 w2 w3\n")
        wait_until(lambda: daemon.ask({"text": "w1 w2 w3"})[0].get(
            "probability") == expected["probability"])
