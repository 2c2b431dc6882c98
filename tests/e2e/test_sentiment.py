"""The built-in sentiment model, and models that start from another."""

import csv
import shutil
import subprocess

import pytest

import samples
from daemon import Daemon
from program import PROGRAM, ROOT

STARTER = "builtin:sentiment"


def test_it_reads_opinions_and_doubts_the_rest(tamis):
    def verdicts(*texts):
        return [(result["label"], result["status"]) for result in
                tamis.score("-", stdin="\n".join(texts), model=STARTER)]

    assert verdicts("Lovely staff", "Rude staff and terrible soup") == [
        ("positive", "sure"), ("negative", "sure")]
    assert {status for _, status in verdicts(
        "The train leaves from platform four", "Please send the report",
        "Flight 302 departs at noon", "这是一张桌子")} == {"unsure"}
    reviews = ROOT / "corpora/samples/reviews.csv"
    rows = list(csv.DictReader(reviews.read_text().splitlines()))
    right = [row["label"] == result["label"] for row, result
             in zip(rows, tamis.score(reviews, model=STARTER), strict=True)]
    assert sum(right) > 0.9 * len(rows)
    with Daemon(tamis, "-m", STARTER) as daemon:
        assert daemon.ask({"op": "score", "text": "Lovely staff"})[0][
            "label"] == "positive"


def test_a_model_starts_from_it_and_can_shed_it(tamis):
    done = tamis("init", "-m", "model", "--from", STARTER, "--priors=uniform")
    assert "with the labels negative, positive" in done.err
    assert tamis.info()["options"]["priors"] == "uniform"
    lessons = tamis.info(STARTER)["lessons"]
    tamis("merge", "-m", "model", STARTER)
    assert tamis.info()["lessons"] == lessons

    # Few lessons among many, but enough to teach a label of their own.
    tamis("learn", "-m", "model", "--label", "neutral", "-", stdin="\n".join(
        samples.sentence("ham", number) for number in range(20)))
    digest = tamis.info()["digest"]
    tamis("rebuild", "-m", "model")
    assert tamis.info()["digest"] == digest
    texts = samples.sentence("ham", 99) + "\nLovely staff"
    assert [result["label"] for result in tamis.score("-", stdin=texts)] == [
        "neutral", "positive"]
    tamis("forget", "-m", "model", "--batch", "starter")
    assert tamis.info()["lessons"] == {"neutral": 20}


def test_a_model_starts_from_another_or_its_export(tamis):
    samples.learn_reviews(tamis)
    tamis("export", "-m", "model", "whole")
    for source in ("model", "whole"):
        tamis("init", "-m", f"{source}-copy", "--from", source)
        assert tamis.info(f"{source}-copy")["digest"] == tamis.info()["digest"]
    assert "'tamis merge' adds" in tamis(
        "init", "-m", "model", "--from", STARTER, code=None).err
    assert tamis.info()["lessons"] == {"neg": 60, "pos": 60}


@pytest.mark.parametrize("command, message", [
    (f"learn -m {STARTER} --label positive -", "only read"),
    (f"init -m {STARTER}", "only read"),
    (f"import -m {STARTER} {STARTER}", "only read"),
    ("learn -m builtin:sentimental --label a -", "the only built-in model"),
    (f"init -m new --from {STARTER} --ngrams 1", "fixed when"),
    ("init -m new --from nowhere", "nowhere")])
def test_a_mistake_leaves_nothing_behind(tamis, command, message):
    done = tamis(*command.split(), stdin="text", code=None)
    assert done.returncode != 0 and message in done.err
    assert not list(tamis.folder.iterdir())


def test_a_program_without_it_says_where_it_looked(tmp_path):
    done = subprocess.run(
        [shutil.copy(PROGRAM, tmp_path), "info", "-m", STARTER],
        capture_output=True, text=True)
    assert done.returncode != 0
    assert str(tmp_path / "builtin/sentiment.tamis") in done.stderr
