"""Kills, failing disks, power losses and damaged files."""

import contextlib
import itertools
import json
import os
import random
import shutil
import signal
import struct
import subprocess
import threading
import time

import pytest

import reader
from daemon import Daemon, wait_until
from program import BUILD, PROGRAM
from samples import learn_lines, learn_reviews, reviews

FILES = {"lock", "log", "snapshot", "token"}


def batches(tamis, model="model"):
    return {
        batch["name"]: sum(batch["lessons"].values())
        for batch in tamis.info(model)["batches"]
    }


def files(tamis):
    return set(os.listdir(tamis.folder / "model"))


@pytest.mark.parametrize("size", [1, 60], ids=["single", "bulk"])
def test_killed_learners_leave_all_or_nothing(tamis, size):
    learn_reviews(tamis)
    rng = random.Random(size)
    kept = batches(tamis)
    window, kills = 0.02, 0
    for number in itertools.count():
        name = f"batch{number}"
        tamis.write("new.txt", "".join(f"{name} {n}\n" for n in range(size)))
        process = subprocess.Popen(
            [
                PROGRAM,
                "learn",
                "-m",
                "model",
                "--label",
                "pos",
                "--batch",
                name,
                "new.txt",
            ],
            cwd=tamis.folder,
            stderr=subprocess.DEVNULL,
        )
        time.sleep(window * rng.uniform(0.5, 1))
        process.kill()
        assert process.wait() in (0, -signal.SIGKILL)
        found = batches(tamis)
        if process.returncode == 0 or name in found:
            kept[name] = size
        assert found == kept
        # The moments gather around the commit, however fast the machine is.
        window *= 0.85 if name in found else 1.15
        kills += process.returncode != 0
        if kills == 70:
            break
    tamis("rebuild", "-m", "model")
    assert (batches(tamis), files(tamis)) == (kept, FILES)


def test_a_killed_daemon_keeps_what_it_acknowledged(tamis):
    learn_reviews(tamis, count=10)
    rng = random.Random(0)
    acknowledged = set()
    numbers = itertools.count()
    for _ in range(60):
        with Daemon(
            tamis, "-m", "model"
        ) as daemon, daemon.connect() as connection:
            replies = connection.makefile("rb")
            killer = threading.Timer(rng.uniform(0, 0.06), daemon.process.kill)
            killer.start()
            with contextlib.suppress(ConnectionError):
                for name in map(str, numbers):
                    connection.sendall(
                        json.dumps(
                            {
                                "op": "learn",
                                "label": "pos",
                                "text": name,
                                "batch": name,
                                "token": daemon.token(),
                            }
                        ).encode()
                        + b"\n"
                    )
                    if not (reply := replies.readline()):
                        break
                    assert json.loads(reply)["outcome"] == "learned"
                    acknowledged.add(name)
            assert daemon.process.wait() == -signal.SIGKILL
    assert acknowledged and acknowledged <= set(batches(tamis))


def faulty(fault, disk=None):
    """The environment that has a fault strike; see tests/faults."""
    return {
        "LD_PRELOAD": str(BUILD / "tests/libtamis_faults.so"),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "")
        + ":verify_asan_link_order=0",
        "TAMIS_FAULT": fault,
        **({"TAMIS_FAULT_DISK": str(disk)} if disk else {}),
    }


COMMANDS = {
    "single": ["learn", "--batch", "new", "--label", "pos", "one.txt"],
    "bulk": ["learn", "--batch", "new", "many.tsv"],
    "undo": ["forget", "--batch", "reviews"],
    "rebuild": ["rebuild"],
}


def each_fault(tamis, command, kind):
    """Runs a command with a fault at each of its steps, and then with none.

    Yields the run, and the batches before and after a whole one.
    """
    model, disk = tamis.folder / "model", tamis.folder / "disk"
    tamis.write("one.txt", "one more\n")
    tamis.write("many.tsv", reviews(range(20, 30)))
    learn_reviews(tamis, "start", count=10)
    before = {"reviews": 20}
    after = {
        "single": {**before, "new": 1},
        "bulk": {**before, "new": 20},
        "undo": {},
        "rebuild": before,
    }[command]
    for step in itertools.count(1):
        for folder in (model, disk):
            shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(tamis.folder / "start", model)
        for file in model.iterdir():  # So far, everything is on the disk.
            inode = file.stat().st_ino
            tamis.write(f"disk/{inode}", file.read_bytes())
            os.link(file, disk / f"{inode}.live")
        (disk / str(model.stat().st_ino)).write_text(names_in(model))
        done = tamis(
            *COMMANDS[command],
            "-m",
            "model",
            code=None,
            env=faulty(f"{kind} {step}", disk),
        )
        yield done, before, after
        if "fault injected" not in done.err:
            assert step > 4 and done.returncode == 0
            return


def names_in(folder):
    return "".join(
        f"{file.stat().st_ino} {file.name}\n" for file in folder.iterdir()
    )


def power_losses(tamis):
    """The different sets of files that a power loss could leave now."""
    model, disk = tamis.folder / "model", tamis.folder / "disk"

    def content(inode, name, unsynced):
        synced, live = disk / inode, disk / f"{inode}.live"
        old = synced.read_bytes() if synced.exists() else b""
        new = (live if live.exists() else model / name).read_bytes()
        return new[:unsynced] + old[unsynced:]

    # Renames and the first sector may each have reached the disk unasked.
    return {
        frozenset(
            (name, content(inode, name, unsynced))
            for inode, name in map(str.split, names.splitlines())
            if name in FILES
        )
        for names in (
            (disk / str(model.stat().st_ino)).read_text(),
            names_in(model),
        )
        for unsynced in (0, 512)
    }


def after_power_losses(tamis):
    for contents in power_losses(tamis):
        shutil.rmtree(tamis.folder / "survivor", ignore_errors=True)
        for name, content in contents:
            tamis.write(f"survivor/{name}", content)
        yield batches(tamis, "survivor")


@pytest.mark.parametrize("command", COMMANDS)
def test_power_loss_at_every_step(tamis, command):
    for done, before, after in each_fault(tamis, command, "crash"):
        allowed = [after] if done.returncode == 0 else [before, after]
        for found in (*after_power_losses(tamis), batches(tamis)):
            assert found in allowed


def test_a_new_model_and_an_export_survive_a_power_loss(tamis):
    disk = tamis.folder / "disk"
    disk.mkdir()
    tamis.write("rows.tsv", reviews(range(10)))
    env = faulty("none", disk)
    tamis("learn", "-m", "model", "--batch", "first", "rows.tsv", env=env)
    listing = disk / str(tamis.folder.stat().st_ino)
    assert " model\n" in listing.read_text()
    assert all(found == {"first": 20} for found in after_power_losses(tamis))
    tamis("export", "-m", "model", "backup", env=env)
    inode = (tamis.folder / "backup").stat().st_ino
    assert f"{inode} backup\n" in listing.read_text()
    assert len(reader.read((disk / str(inode)).read_bytes())[1]) == 20


@pytest.mark.parametrize("kind", ["fail", "full"])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_failing_disk_refuses_the_change(tamis, command, kind):
    for done, before, after in each_fault(tamis, command, kind):
        assert files(tamis) <= FILES
        if done.returncode == 0:
            assert batches(tamis) == after
            assert all(found == after for found in after_power_losses(tamis))
            continue
        assert done.returncode == 75
        assert (
            "No space left" if kind == "full" else "Input/output"
        ) in done.err
        # A rename whose sync failed cannot be taken back.
        assert batches(tamis) == before or "cannot sync model:" in done.err
        tamis(*COMMANDS[command], "-m", "model")
        assert batches(tamis) == after


def test_a_failed_export_spares_the_last_one(tamis):
    learn_reviews(tamis)
    old = tamis.write("backups/model", "")
    tamis("export", "-m", "model", old)
    last = old.read_bytes()
    tamis("export", "-m", "model", old, env=faulty("full 1"), code=75)
    assert [file.read_bytes() for file in old.parent.iterdir()] == [last]


@pytest.mark.parametrize("options", [(), ("--weights",)])
def test_an_export_replaces_only_an_export(tamis, options):
    learn_reviews(tamis)
    rows = tamis.write("rows.csv", "text\nhello\n")
    done = tamis("export", "-m", "model", *options, rows, code=73)
    assert "is not an export" in done.err
    assert rows.read_text() == "text\nhello\n"
    tamis("export", "-m", "model", *options, "backup")
    whole = (tamis.folder / "backup").read_bytes()
    cut = tamis.write("backup", whole[:20])
    tamis("export", "-m", "model", *options, cut)
    assert cut.stat().st_size == len(whole)


def test_an_export_costs_no_lessons(tamis):
    learn_reviews(tamis)
    tamis("export", "-m", "model", "backup")
    tamis("export", "-m", "model", "--weights", "backup", code=73)
    tamis("import", "-m", "other", "backup")
    tamis("learn", "-m", "other", "-", stdin="new\tone more\n")
    tamis("export", "-m", "model", "other/log", code=73)
    assert tamis.info("other")["lessons"] == {**tamis.info()["lessons"],
                                              "new": 1}


def test_scoring_goes_on_with_a_full_disk(tamis):
    learn_reviews(tamis)
    expected = tamis.score("reviews.tsv")
    (tamis.folder / "model/snapshot").unlink()
    env = faulty("full 1")
    assert tamis.score("reviews.tsv", env=env) == expected
    with Daemon(tamis, "-m", "model", env={**os.environ, **env}) as daemon:
        refused, scored = daemon.ask(
            {
                "op": "learn",
                "label": "pos",
                "text": "more",
                "token": daemon.token(),
            },
            {"op": "score", "text": "lovely and warm"},
        )
    assert (refused["status"], refused["retry"]) == ("error", True)
    assert scored["label"] == "pos"
    assert batches(tamis) == {"reviews": 120}


def damaged(data, places):
    """Copies of `data` that are cut short or have one bit flipped."""
    rng = random.Random(len(data))
    for place in (*places, len(data) - 1, *rng.sample(range(len(data)), 6)):
        yield data[:place]
        yield flipped(data, place)


def flipped(data, place):
    copy = bytearray(data)
    copy[place] ^= 4
    return copy


def small_model(tamis):
    """Makes a model with a base and events, and returns its log."""
    learn_reviews(tamis, count=10)
    for text in ("one", "two"):
        learn_lines(tamis, "single", text)
    return (tamis.folder / "model/log").read_bytes()


def test_a_damaged_snapshot_is_made_again(tamis):
    small_model(tamis)
    expected = tamis.score("reviews.tsv")
    snapshot = tamis.folder / "model/snapshot"
    whole = snapshot.read_bytes()

    def without_gaps(data):
        """The parts start on cache lines, and nothing reads between them."""
        return [data[:128], *(data[offset:offset + size] for offset, size, _
                              in struct.iter_unpack("<3Q", whole[8:128]))]

    for data in damaged(whole, [0, 8, 64, 72]):
        snapshot.with_name("snapshot-scoring").unlink(missing_ok=True)
        snapshot.write_bytes(data)
        assert tamis.score("reviews.tsv") == expected
        assert (snapshot.read_bytes() != data) == (
            without_gaps(data) != without_gaps(whole))


def test_a_snapshot_of_another_history_is_ignored(tamis):
    learn_reviews(tamis)
    shutil.copytree(tamis.folder / "model", tamis.folder / "fork")
    for model, text in (("fork", "short"), ("model", "a much longer text")):
        tamis("learn", "-m", model, "--label", "pos", "-", stdin=text)
    expected = tamis.info()
    (tamis.folder / "fork/snapshot").unlink()
    tamis.info("fork")
    shutil.copy(tamis.folder / "fork/snapshot", tamis.folder / "model")
    assert tamis.info() == expected


def test_a_damaged_log_gives_no_verdict_and_is_salvaged(tamis):
    log = small_model(tamis)
    snapshot = (tamis.folder / "model/snapshot").read_bytes()
    spans = [
        (offset, offset + 16 + (len(payload) + 7) // 8 * 8, kind)
        for offset, kind, payload in reader.records(log)
    ]
    for data in damaged(log, [0, 9, 16, 24, 32, 40, 48, 52, 56, 70]):
        tamis.write("model/log", data)
        tamis.write("model/snapshot", snapshot)
        done = tamis("score", "-m", "model", "reviews.tsv", code=65)
        assert "rebuild --salvage" in done.err and done.out == ""
        intact = [
            kind
            for start, end, kind in spans
            if data[start:end] == log[start:end]
        ]
        done = tamis(
            "rebuild",
            "-m",
            "model",
            "--salvage",
            code=0 if "OPTS" in intact else 65,
        )
        if done.returncode == 0:
            assert sum(batches(tamis).values()) == intact.count("LESN")
            (kept,) = (tamis.folder / "model").glob("log.damaged-*")
            assert kept.read_bytes() == data
            kept.unlink()


def test_a_daemon_stops_at_damage_and_resumes_after_salvage(tamis):
    log = small_model(tamis)

    def verdict():
        return daemon.ask({"op": "score", "text": "lovely and warm"})[0]

    with Daemon(tamis, "-m", "model") as daemon:
        os.truncate(tamis.folder / "model/log", len(log) - 8)
        wait_until(lambda: verdict()["status"] == "error")
        assert "label" not in verdict()
        tamis("rebuild", "-m", "model", "--salvage")
        wait_until(lambda: verdict().get("label") == "pos")
    assert batches(tamis) == {"reviews": 20, "single": 1}


def test_damage_in_a_long_log_is_never_learned_from(tamis):
    words = " ".join(map(str, range(1000)))
    learn_lines(tamis, "long", f"{words}\n" * 1100)
    log = (tamis.folder / "model/log").read_bytes()
    assert len(log) > 8 << 20
    first = next(at for at, kind, _ in reader.records(log) if kind == "LESN")
    tamis.write("model/log", flipped(log, first + 16 + 59))  # Its key count.
    tamis.write("rows.tsv", reviews(range(50)))
    for words in (
        ["info"],
        ["rebuild"],
        ["export", "backup"],
        ["learn", "rows.tsv"],
        ["forget", "--batch", "long"],
    ):
        assert "--salvage" in tamis(*words, "-m", "model", code=65).err
    tamis("rebuild", "-m", "model", "--salvage")
    assert batches(tamis) == {"long": 1099}


def test_a_missing_log_is_not_an_empty_model(tamis):
    small_model(tamis)
    (tamis.folder / "model/log").unlink()
    for command in ("score", "learn"):
        assert (
            "missing"
            in tamis(command, "-m", "model", "reviews.tsv", code=65).err
        )


def test_a_damaged_export_changes_nothing(tamis):
    small_model(tamis)
    before = tamis.info()
    tamis("export", "-m", "model", "backup")
    for data in damaged((tamis.folder / "backup").read_bytes(), [0, 8, 48]):
        tamis.write("bad", data)
        for words in (["import", "--force"], ["merge"]):
            assert (
                "not a whole Tamis export"
                in tamis(*words, "-m", "model", "bad", code=65).err
            )
    assert tamis.info() == before


def test_a_newer_format_is_refused_and_left_alone(tamis):
    log = small_model(tamis)
    header = log[:8] + struct.pack("<Q", 4) + log[16:40]
    newer = header + struct.pack("<Q", reader.xxh3(header)) + log[48:]
    path = tamis.write("model/log", newer)
    for words in (
        ["score", "reviews.tsv"],
        ["learn", "reviews.tsv"],
        ["rebuild", "--salvage"],
    ):
        done = tamis(*words, "-m", "model", code=65)
        assert "format version 4" in done.err and done.out == ""
    assert path.read_bytes() == newer
