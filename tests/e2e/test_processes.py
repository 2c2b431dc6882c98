"""Several processes that use one model at once."""

import fcntl
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import reader
from daemon import Daemon, wait_until
from program import PROGRAM
from samples import (learn_lines, learn_mail, learn_reviews, mbox, message,
                     reviews)


def together(*jobs):
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [
            future.result() for future in [pool.submit(job) for job in jobs]
        ]


def teach(daemon, label, text):
    return daemon.ask(
        {"op": "learn", "label": label, "text": text, "token": daemon.token()}
    )[0]["outcome"]


def labels_of(daemon):
    return set(
        daemon.ask({"op": "score", "text": "any"})[0].get("probabilities", ())
    )


def test_racing_learners_create_one_model_and_count_a_file_once(tamis):
    tamis.write("rows.tsv", reviews(range(200)))
    reports = together(
        *[lambda: tamis("learn", "-m", "model", "rows.tsv").err] * 6
    )
    assert sum("created the model" in report for report in reports) == 1
    assert sum("pos: 200 learned" in report for report in reports) == 1
    assert tamis.info()["lessons"] == {"neg": 200, "pos": 200}


def test_every_kind_of_work_at_once_loses_nothing(tamis):
    for model in ("model", "expected"):
        tamis("init", "-m", model, "--kind", "multinomial")
        learn_mail(tamis, model)

    def singles():
        for number in range(100, 120):
            tamis(
                "learn",
                "-m",
                "model",
                "--label",
                "spam",
                "-",
                stdin=message("spam", number),
            )

    def batches():
        for start in range(100, 300, 40):
            tamis(
                "learn",
                "-m",
                "model",
                "--label",
                "ham",
                tamis.write(
                    "more.mbox", mbox("ham", range(start, start + 40))
                ),
            )

    def forgets():
        for number in range(10):
            tamis("forget", "-m", "model", "-", stdin=message("spam", number))

    def upkeep():
        for _ in range(6):
            tamis("rebuild", "-m", "model")
            tamis("export", "-m", "model", "backup")
            tamis("import", "-m", "copy", "--force", "backup")
            assert tamis.info("copy")["lessons"]["ham"] % 40 == 0

    def filters():
        for _ in range(20):
            marked = tamis("filter", "-m", "model", stdin=message("spam", 999))
            assert "X-Spam-Probability: " in marked.out

    def socket():
        for number in range(60):
            assert teach(daemon, "spam", f"word{number}") == "learned"

    with Daemon(tamis, "-m", "model") as daemon:
        together(singles, batches, forgets, upkeep, filters, socket)

    tamis(
        "forget",
        "-m",
        "expected",
        tamis.write("a.mbox", mbox("spam", range(10))),
    )
    tamis(
        "learn",
        "-m",
        "expected",
        "--label",
        "ham",
        tamis.write("a.mbox", mbox("ham", range(100, 300))),
    )
    tamis(
        "learn",
        "-m",
        "expected",
        "--label",
        "spam",
        tamis.write("a.mbox", mbox("spam", range(100, 120))),
        tamis.write("a.txt", "".join(f"word{n}\n" for n in range(60))),
    )
    assert tamis.info()["lessons"] == {"ham": 280, "spam": 150}
    assert tamis.info()["digest"] == tamis.info("expected")["digest"]


def test_a_daemon_follows_other_processes(tamis):
    learn_reviews(tamis)
    tamis("export", "-m", "model", "backup")
    with Daemon(tamis, "-m", "model") as daemon:
        teach(daemon, "own", "a lesson")
        assert labels_of(daemon) == {"neg", "pos", "own"}
        assert tamis.info()["lessons"]["own"] == 1
        tamis("learn", "-m", "model", "--label", "one", "-", stdin="a\n")
        wait_until(lambda: "one" in labels_of(daemon))
        tamis("learn", "-m", "model", "--label", "many", "-", stdin="b\n" * 50)
        wait_until(lambda: "many" in labels_of(daemon))
        tamis("import", "-m", "model", "--force", "backup")
        wait_until(lambda: labels_of(daemon) == {"neg", "pos"})


def test_a_large_undo_is_worked_out_aside(tamis):
    learn_reviews(tamis)
    before = tamis.info()
    words = " ".join(map(str, range(1000)))
    learn_lines(tamis, "large", f"{words}\n" * 600)
    assert tamis.info()["disk_bytes"] > 4 << 20
    with open(tamis.folder / "model/log", "rb") as followed:
        tamis("forget", "-m", "model", "--batch", "large")
        assert "FRGT" not in {
            kind for _, kind, _ in reader.records(followed.read())
        }
    assert tamis.info() == before


def test_a_lesson_does_not_wait_for_long_work(tamis):
    learn_reviews(tamis)
    with Daemon(tamis, "-m", "model") as daemon, open(
        tamis.folder / "model/lock"
    ) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # As a bulk learn or a rebuild does.
        for number in range(30):
            assert teach(daemon, "pos", f"word{number}") == "learned"
        tamis("learn", "-m", "model", "--label", "neg", "-", stdin="word\n")
        tamis("export", "-m", "model", "backup")
    assert tamis.info()["lessons"] == {"neg": 61, "pos": 90}


def test_labels_that_come_during_a_bulk_learn_count_towards_the_limit(tamis):
    learn_reviews(tamis)
    tamis.write("many.tsv", "".join(f"l{n}\tw{n}\n" for n in range(998)))
    model = os.open(tamis.folder / "model", os.O_RDONLY)
    log = (tamis.folder / "model/log").read_bytes()
    tamis.write("twin/log", log)
    tamis("learn", "-m", "twin", "--label", "small", "-", stdin="a word\n")
    try:
        fcntl.flock(model, fcntl.LOCK_EX)  # The new log cannot go live.
        bulk = subprocess.Popen([PROGRAM, "learn", "-m", "model", "many.tsv"],
                                cwd=tamis.folder, stderr=subprocess.PIPE)
        wait_until(lambda: list(tamis.folder.glob("model/log.*unfinished")))
        # What a small learn that holds the lock appends.
        with open(tamis.folder / "model/log", "r+b") as file:
            file.write((tamis.folder / "twin/log").read_bytes())
    finally:
        os.close(model)
    assert b"more than 1000 labels" in bulk.communicate()[1]
    assert set(tamis.info()["lessons"]) == {"neg", "pos", "small"}


def test_relabelling_through_thousands_of_names_goes_on(tamis):
    learn_reviews(tamis)
    for turn in range(9):
        tamis("learn", "-m", "model", tamis.write(
            "rows.csv", "id,label,text\n" + "".join(
                f"{n},l{turn}x{n},w{n}\n" for n in range(490))))
    assert len(tamis.info()["lessons"]) == 492
