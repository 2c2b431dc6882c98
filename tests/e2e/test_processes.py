"""Several processes that use one model at once."""

import fcntl
from concurrent.futures import ThreadPoolExecutor

import reader
from daemon import Daemon, wait_until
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
