"""What a postmaster sees of a running filter, and docs/operations.md."""

import contextlib
import fcntl
import json
import os
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from clients import spamd_request, tell
from daemon import Daemon, wait_until
from letters import DOUBTFUL, HAM, SPAM
from program import PROGRAM, ROOT, require
from samples import learn_mail, mbox, message

FALLEN = "the share of mail that is flagged has fallen from"


def check(daemon, *letters):
    for letter in letters:
        daemon.exchange(spamd_request("CHECK", letter))


def described(daemon):
    return json.loads(daemon.http("GET", "/v1/models?brief=1")[1])["models"][0]


def metric(daemon, name):
    return daemon.metrics()[f'tamis_{name}{{model="model"}}']


def test_every_view_gives_the_threshold_and_the_shares(tamis):
    learn_mail(tamis)
    assert "recent" not in tamis.info()
    with Daemon(tamis, "-m", "model") as daemon:
        check(daemon, SPAM, HAM, HAM, DOUBTFUL)
        model = described(daemon)
        assert model["recent"] == {"verdicts": 4, "flagged": 1,
                                   "flagged_share": pytest.approx(0.25)}
        for name, value in [
                ("flag_threshold", model["threshold"]),
                ("expected_flagged_ratio", model["expected_flagged_share"]),
                ("recent_flagged_ratio", 0.25), ("model_warnings", 0)]:
            assert metric(daemon, name) == pytest.approx(value, abs=1e-5)
    assert tamis.info()["recent"] == pytest.approx(model["recent"])
    assert re.search(r"^recent +25\.0% of the daemon's last 4 verdicts",
                     tamis("info", "-m", "model").out, re.M)

    tamis.write("model/traffic", "4 nonsense")
    assert "recent" not in tamis.info()


def test_drift_shows_in_the_metrics(tamis):
    learn_mail(tamis)
    with Daemon(tamis, "-m", "model", "--allow-tell", "127.0.0.1") as daemon:
        check(daemon, SPAM)
        familiar = metric(daemon, "recent_unfamiliar_ratio")
        daemon.ask({"text": "zany quixotic words"})
        assert metric(daemon, "recent_unfamiliar_ratio") > familiar + 0.2
        for number in range(100, 140):
            daemon.exchange(tell(message("spam", number), "spam"))
        assert metric(daemon, "recent_accuracy_ratio") > 0.9


def test_a_collapse_is_warned_of_until_it_is_over(tamis):
    learn_mail(tamis)
    tamis.write("model/traffic", "1000 0.11\n50000 0.4\n")
    with Daemon(tamis, "-m", "model", "--quiet") as daemon:
        assert described(daemon)["warnings"] == []
        check(daemon, *[HAM] * 200)
        assert described(daemon)["warnings"][0].startswith(FALLEN)
        assert metric(daemon, "model_warnings") == 1
        wait_until(lambda: FALLEN in daemon.log())
        check(daemon, *[HAM] * 100)
    assert daemon.log().count(FALLEN) == 1
    assert FALLEN in tamis("info", "-m", "model").out

    with Daemon(tamis, "-m", "model", "--quiet") as daemon:
        check(daemon, *[SPAM] * 100)
        assert described(daemon)["warnings"] == []


def test_a_filter_that_never_flags_is_warned_of(tamis):
    learn_mail(tamis)
    with Daemon(tamis, "-m", "model", "--quiet") as daemon:
        check(daemon, *[HAM] * 1000)
        assert described(daemon)["warnings"] == ["no recent mail was flagged"]


@contextlib.contextmanager
def locked(folder):
    """As by a process that was suspended in the middle of a change."""
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


def test_a_held_lock_fails_health_and_lessons_but_nothing_else(tamis):
    def teach(number):
        return daemon.exchange(tell(message("spam", number), "spam"))

    learn_mail(tamis)
    with Daemon(tamis, "-m", "model", "--allow-tell", "127.0.0.1") as daemon:
        lesson = {"op": "learn", "label": "spam", "text": "a",
                  "token": daemon.token()}
        with locked(tamis.folder / "model"), ThreadPoolExecutor(300) as pool:
            # Were each to wait in its turn, these would outlast the clients.
            stream = pool.submit(daemon.ask, *[lesson, {"text": "a"}] * 50)
            for reply in pool.map(teach, range(100, 399)):
                assert reply.startswith(b"SPAMD/1.0 75 another process holds")
            assert all(reply["retry"] for reply in stream.result()[::2])
            wait_until(lambda: daemon.http("GET", "/healthz")[0] == 503)
            assert b"TAMIS_SPAM" in daemon.exchange(
                spamd_request("SYMBOLS", SPAM))
            wait_until(lambda: "model model: another" in daemon.log())
        wait_until(lambda: "working again" in daemon.log())
        wait_until(lambda: b"DidSet" in teach(100))
        assert daemon.log().count("model model: another") == 1

        with locked(tamis.folder / "model"), daemon.connect() as waiting:
            waiting.sendall(tell(HAM, "ham"))
            daemon.process.terminate()
            assert waiting.recv(100).startswith(b"SPAMD/1.0 75 ")
            assert daemon.process.wait(30) == 0
    assert tamis.info()["lessons"] == {"ham": 80, "spam": 81}


def test_failing_maintenance_fails_health(tamis):
    learn_mail(tamis)
    lock = tamis.folder / "model/lock"
    lock.unlink()
    # Maintenance has to open that file, and lessons do not.
    with socket.socket(socket.AF_UNIX) as unopenable:
        unopenable.bind(str(lock))
    with Daemon(tamis, "-m", "model", "--listen", "unix:a") as daemon:
        for number in range(100, 500):
            assert b"DidSet" in daemon.exchange(
                tell(message("spam", number), "spam"), "unix:a")
        wait_until(lambda: "maintenance is failing" in daemon.log())
        assert daemon.http("GET", "/healthz")[0] == 503
        lock.unlink()
        wait_until(lambda: "working again" in daemon.log())
        assert daemon.http("GET", "/healthz")[0] == 200
    assert daemon.log().count("maintenance is failing") == 1


@pytest.mark.parametrize("words", [["file"], ["--weights", "file"]])
def test_a_file_is_served_for_scoring_only(tamis, words):
    learn_mail(tamis)
    tamis("export", "-m", "model", *words)
    marked = tamis("filter", "-m", "model", stdin=DOUBTFUL).stdout
    assert tamis("filter", "-m", "file", stdin=DOUBTFUL).stdout == marked
    with Daemon(tamis, "-m", "file", "--listen", "unix:a") as daemon:
        assert daemon.exchange(
            spamd_request("PROCESS", DOUBTFUL)).endswith(marked)
        for path in ("/healthz", "/metrics", "/v1/models", "/stat"):
            assert daemon.http("GET", path)[0] == 200
        assert daemon.exchange(tell(SPAM, "spam"), "unix:a").startswith(
            b"SPAMD/1.0 69 ")
        status, reply = daemon.http("POST", "/learnspam", SPAM)
        assert status == 400 and b"tamis import" in reply


def test_a_model_that_root_makes_belongs_to_the_folders_owner(tamis):
    require(os.geteuid() == 0, "giving files away takes root")
    learn_mail(tamis)
    tamis("export", "-m", "model", "backup")
    for name, mode, owner in (("service", 0o700, 65534), ("open", 0o777, 0)):
        folder = tamis.folder / name
        folder.mkdir()
        folder.chmod(mode)
        os.chown(folder, 65534, 65534)
        tamis("import", "-m", f"{name}/a/", "backup")
        tamis("init", "-m", f"{name}/new/b")
        assert {path.stat().st_uid for path in folder.rglob("*")} == {owner}


def test_the_commands_of_the_manual(tamis):
    learn_mail(tamis)
    tamis("learn", "-m", "model", "--label", "ham", "--user", "mallory",
          tamis.write("poison.mbox", mbox("spam", range(200, 203))))
    tamis.write("missed.eml", SPAM)
    tamis.write("wanted.eml", HAM)
    blocks = re.findall(r"```sh\n(.*?)```",
                        (ROOT / "docs/operations.md").read_text(), re.S)
    subprocess.run(
        ["sh", "-ec", "".join(blocks).replace("/var/lib/tamis/spam", "model")],
        cwd=tamis.folder, check=True,
        env={**os.environ, "PATH": f"{PROGRAM.parent}:/usr/bin"})
    assert tamis.info()["lessons"] == {"ham": 81, "spam": 81}
