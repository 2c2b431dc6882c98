#!/usr/bin/env python3
"""Learns or scores a corpus on Apache Spark, with tamis on every worker.

  spark-submit spark_job.py learn INPUT MODEL [-- MODEL OPTIONS]
  spark-submit spark_job.py score INPUT MODEL OUTPUT

INPUT is lines of label<TAB>text; for scoring, the label may be left out.
MODEL is a directory on the driver. OUTPUT gets JSON lines, whose ids are line
numbers from 1.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Iterable, Iterator

from pyspark import RDD, SparkContext, SparkFiles

# Documents that cannot be read are listed, and the others are still used.
BAD_DOCUMENTS = 65


def as_json(numbered: tuple[str, int]) -> str:
    line, number = numbered
    label, tab, text = line.partition("\t")
    return json.dumps({"id": number + 1, "text": text if tab else label})


def pipe(command: list[str], lines: Iterable[str], scratch: str) -> Path:
    """Runs a command on a partition, and returns the file of its output."""
    output = Path(scratch, "output")
    with output.open("wb") as sink, subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=sink,
            encoding="utf-8") as process:
        assert process.stdin is not None
        process.stdin.writelines(line + "\n" for line in lines)
    if process.returncode not in (0, BAD_DOCUMENTS):
        raise subprocess.CalledProcessError(process.returncode, command)
    return output


def learn(lines: "RDD[str]", tamis: str, model: str,
          options: list[str]) -> None:
    def learn_shard(partition: Iterable[str]) -> Iterator[bytes]:
        with tempfile.TemporaryDirectory() as scratch:
            shard, export = f"{scratch}/shard", f"{scratch}/export"
            pipe([tamis, "learn", "-m", shard, *options, "--format", "tsv",
                  "--no-header", "-"], partition, scratch)
            subprocess.run([tamis, "export", "-m", shard, export], check=True)
            yield Path(export).read_bytes()

    # Spark keeps one result of each task, so a retried shard counts once.
    shards = lines.mapPartitions(learn_shard).cache()
    shards.count()
    with tempfile.TemporaryDirectory() as scratch:
        exports = []
        for number, content in enumerate(shards.toLocalIterator()):
            exports.append(f"{scratch}/{number}")
            Path(exports[-1]).write_bytes(content)
        subprocess.run([tamis, "merge", "-m", model, *exports], check=True)


def score(lines: "RDD[str]", tamis: str, model: str, output: str) -> None:
    def score_partition(partition: Iterable[str]) -> Iterator[str]:
        with tempfile.TemporaryDirectory() as scratch:
            copy = f"{scratch}/model"
            subprocess.run([tamis, "import", "-m", copy,
                            SparkFiles.get("model.tamis")], check=True)
            with pipe([tamis, "score", "-m", copy, "--threads", "1",
                       "--format", "jsonl", "--output", "jsonl", "-"],
                      partition, scratch).open(encoding="utf-8") as results:
                yield from (line.rstrip("\n") for line in results)

    with tempfile.TemporaryDirectory() as scratch:
        export = f"{scratch}/model.tamis"
        subprocess.run([tamis, "export", "-m", model, export], check=True)
        lines.context.addFile(export)
        (lines.zipWithIndex().map(as_json).mapPartitions(score_partition)
         .saveAsTextFile(output))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tamis", default="tamis", help="the program's path")
    parser.add_argument("action", choices=("learn", "score"))
    parser.add_argument("input")
    parser.add_argument("model")
    parser.add_argument("rest", nargs="*", help="OUTPUT, or model options")
    given = parser.parse_args()
    if given.action == "score" and len(given.rest) != 1:
        parser.error("score takes one OUTPUT")
    with SparkContext(appName=f"tamis {given.action}") as context:
        lines = context.textFile(given.input, context.defaultParallelism)
        if given.action == "learn":
            learn(lines, given.tamis, given.model, given.rest)
        else:
            score(lines, given.tamis, given.model, given.rest[0])


if __name__ == "__main__":
    main()
