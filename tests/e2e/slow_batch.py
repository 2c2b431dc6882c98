"""Spark and Kafka. Run by `tools/check --full`.

With TAMIS_CORPUS naming a folder of train.tsv and test.tsv, Spark runs on
those instead of made-up reviews.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import samples
from daemon import wait_until
from program import PROGRAM, ROOT, require


@pytest.fixture
def corpus(tamis):
    if "TAMIS_CORPUS" in os.environ:
        return Path(os.environ["TAMIS_CORPUS"])
    tamis.write("train.tsv", samples.reviews(range(2000)))
    tamis.write("test.tsv", samples.reviews(range(2000, 3000)))
    return tamis.folder


def spark(tamis, *words, code=0):
    require(shutil.which("spark-submit"), "spark-submit is not on the path")
    done = subprocess.run(
        ["spark-submit", "--master", "local[2]", "--conf",
         "spark.ui.enabled=false", "--conf", "spark.driver.host=127.0.0.1",
         ROOT / "tools/spark_job.py", "--tamis", PROGRAM, *words],
        cwd=tamis.folder, env={**os.environ, "SPARK_LOCAL_IP": "127.0.0.1"},
        text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == code, done.stdout
    return done.stdout


def test_merged_shards_equal_one_run(tamis, corpus):
    kind = ("--kind", "multinomial")
    tamis("learn", "-m", "model", *kind, corpus / "train.tsv")
    spark(tamis, "learn", corpus / "train.tsv", "merged", "--", *kind)
    merged = tamis.info("merged")
    assert len(merged["batches"]) >= 2
    assert merged["digest"] == tamis.info()["digest"]


def test_refused_lines_are_listed_and_quotes_are_text(tamis):
    good = samples.reviews(range(200)) + 'pos\t"so\nneg\t"dull" and\tweak"\n'
    tamis.write("train.tsv", good + "no label\n")
    said = spark(tamis, "learn", "train.tsv", "merged", "--", "--kind",
                 "multinomial", code=65)
    assert "tamis: line 403: it has no label" in said
    tamis("learn", "-m", "model", "--kind", "multinomial", "--format", "jsonl",
          "-", stdin="".join(
              json.dumps(dict(zip(("label", "text"), line.split("\t", 1))))
              + "\n" for line in good.splitlines()))
    assert tamis.info("merged")["digest"] == tamis.info()["digest"]


def test_spark_gives_the_scores_of_one_process(tamis, corpus):
    tamis("learn", "-m", "model", corpus / "train.tsv")
    spark(tamis, "score", corpus / "test.tsv", "model", "scores")
    parts = sorted((tamis.folder / "scores").glob("part-*"))
    assert len(parts) >= 2
    assert [json.loads(line) for part in parts for line in
            part.read_text().splitlines()] == tamis.score(corpus / "test.tsv")


def test_the_kafka_recipe_against_the_mock_broker(tamis):
    require(shutil.which("kcat"), "kcat is not installed")
    samples.learn_reviews(tamis, "reviews")
    recipe = re.search(r"```sh\n(kcat .*?)```",
                       (ROOT / "docs/cluster.md").read_text(), re.S)[1]
    log = tamis.folder / "broker.log"
    with log.open("w") as sink, subprocess.Popen(
            ["kcat", "-P", "-t", "unused", "-b", "127.0.0.1:1", "-X",
             "test.mock.num.brokers=1", "-d", "mock"],
            stdin=subprocess.PIPE, stderr=sink):
        broker = wait_until(lambda: re.search(
            r"bootstrap.servers=(\S+)", log.read_text()))[1]
        kcat = ["kcat", "-b", broker, "-t"]
        subprocess.run([*kcat, "texts", "-P"], check=True, input=(
            b'{"id":"a","text":"lovely superb"}\n'
            b'{"id":"b","text":"dull awful"}\n'))
        # -e ends the stream at the end of the topic.
        subprocess.run(
            ["bash", "-o", "pipefail", "-c",
             recipe.replace(" -u ", " -u -e ")], cwd=tamis.folder, check=True,
            timeout=120, env={"PATH": f"{PROGRAM.parent}:/usr/bin",
                              "BROKER": broker})
        scores = subprocess.run([*kcat, "scores", "-C", "-e"], check=True,
                                capture_output=True).stdout.splitlines()
    assert {(score["id"], score["label"]) for score in map(json.loads, scores)
            } == {("a", "pos"), ("b", "neg")}
