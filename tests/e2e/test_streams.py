"""Commands that follow a pipe which stays open."""

import contextlib
import json
import subprocess
import time

import pytest

import samples
from daemon import wait_until
from program import PROGRAM


@contextlib.contextmanager
def running(tamis, *words, code=0):
    with subprocess.Popen([PROGRAM, *words, "-m", "model", "-"], bufsize=0,
                          cwd=tamis.folder, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        yield process
    assert process.returncode == code


def row(label, text):
    return json.dumps({"text": text, "label": label}).encode() + b"\n"


def test_learn_commits_what_a_pipe_has_brought(tamis):
    tamis("init", "-m", "model")
    with running(tamis, "learn", "--batch", "live") as process:
        for byte in row("pos", "lovely") + b'{"text": "du':
            process.stdin.write(bytes([byte]))
            time.sleep(0.005)
        wait_until(lambda: tamis.info()["lessons"] == {"pos": 1})
        process.stdin.write(b'll", "label": "neg"}\n')
        sent = 1
        # A steady trickle has no long pause.
        while "neg" not in tamis.info()["lessons"]:
            assert (sent := sent + 1) < 3000
            process.stdin.write(row("neg", "dull"))
            time.sleep(0.01)
        process.stdin.write(row("pos", "last"))
    [batch] = tamis.info()["batches"]
    assert batch["lessons"] == {"neg": sent, "pos": 2}


@pytest.mark.parametrize("option", ["--all-or-none", "--dry-run"])
def test_learn_can_wait_for_the_end(tamis, option):
    tamis("init", "-m", "model")
    with running(tamis, "learn", option) as waiting:
        waiting.stdin.write(row("neg", "dull"))
        with running(tamis, "learn") as following:
            for count in (1, 2):
                following.stdin.write(row("pos", "lovely"))
                wait_until(lambda: tamis.info()["lessons"] == {"pos": count})
    assert ("neg" in tamis.info()["lessons"]) == (option == "--all-or-none")


def test_score_sees_what_is_learned_while_it_runs(tamis):
    samples.learn_reviews(tamis)
    with running(tamis, "score", "--output", "jsonl") as process:
        def probability():
            process.stdin.write(row("", "zzyzx"))
            result = json.loads(process.stdout.readline())
            return result["probabilities"]["pos"]

        seen = [probability()]
        for change in (["learn", "--batch", "new", "--label", "pos", "-"],
                       ["rebuild"], ["forget", "--batch", "new"]):
            tamis(*change, "-m", "model", stdin="zzyzx\n" * 5)
            seen.append(probability())
            [fresh] = tamis.score("-", stdin="zzyzx")
            assert seen[-1] == fresh["probabilities"]["pos"]
        assert seen[1] > seen[0]
