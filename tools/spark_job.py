#!/usr/bin/env python3
"""Learns or scores a corpus on Apache Spark, with tamis on every worker.

  spark-submit spark_job.py learn INPUT MODEL [-- MODEL OPTIONS]
  spark-submit spark_job.py score INPUT MODEL OUTPUT

INPUT is lines of label<TAB>text; for scoring, the label may be left out.
Quotation marks are ordinary text. MODEL is a directory on the driver. OUTPUT
gets JSON lines, whose ids are line numbers from 1. Lines that cannot be
learned are listed, and the exit code is then 65.
"""

import argparse
import contextlib
import itertools
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterable, Iterator

from pyspark import RDD, SparkContext, SparkFiles

# Documents that cannot be read are listed, and the others are still used.
BAD_DOCUMENTS = 65


def as_json(line: str, **more: int) -> str:
    label, tab, text = line.partition("\t")
    return json.dumps({"label": label if tab else "",
                       "text": text if tab else line, **more})


def pipe(command: list[str], lines: Iterable[str],
         scratch: str) -> tuple[Path, str]:
    """Runs a command on JSON lines.

    Returns the file of its output, and what it said if it refused any.
    """
    output, errors = Path(scratch, "output"), Path(scratch, "errors")
    with output.open("wb") as sink, errors.open("wb") as log, subprocess.Popen(
            [*command, "--format", "jsonl", "-"], stdin=subprocess.PIPE,
            stdout=sink, stderr=log, encoding="utf-8") as process:
        assert process.stdin is not None
        # If it stops early, its own message says why.
        with contextlib.suppress(BrokenPipeError), process.stdin:
            process.stdin.writelines(line + "\n" for line in lines)
    said = errors.read_text(errors="replace")
    if process.returncode not in (0, BAD_DOCUMENTS):
        raise RuntimeError(said or f"{command} ended: {process.returncode}")
    return output, said if process.returncode else ""


def refusals(said: str, lines_before: int) -> Iterator[str]:
    """What `learn` said of bad lines, numbered as in the whole input."""
    for message in said.splitlines():
        found = re.match(r"tamis: standard input, line (\d+)(.*)", message)
        if found:
            yield f"line {lines_before + int(found[1])}{found[2]}"
        elif "could not be used" in message:
            yield f"in a shard, {message.removeprefix('tamis: ')}"


def learn(lines: "RDD[str]", tamis: str, model: str,
          options: list[str]) -> int:
    def learn_shard(partition: Iterable[tuple[str, int]]
                    ) -> Iterator[tuple[bytes, list[str]]]:
        rest = iter(partition)
        if (first := next(rest, None)) is None:
            return
        with tempfile.TemporaryDirectory() as scratch:
            shard, export = Path(scratch, "shard"), Path(scratch, "export")
            _, said = pipe(
                [tamis, "learn", "-m", str(shard), *options, "--skip-bad",
                 "--all-or-none"],
                (as_json(line) for line, _ in itertools.chain([first], rest)),
                scratch)
            export.touch()
            if shard.exists():  # It does not if every line was refused.
                subprocess.run([tamis, "export", "-m", shard, export],
                               check=True)
            yield export.read_bytes(), list(refusals(said, first[1]))

    # Spark keeps one result of each task, so a retried shard counts once.
    shards = lines.zipWithIndex().mapPartitions(learn_shard).cache()
    shards.count()
    with tempfile.TemporaryDirectory() as scratch:
        exports, problems = [], []
        for number, (content, refused) in enumerate(shards.toLocalIterator()):
            problems += refused
            if content:
                exports.append(f"{scratch}/{number}")
                Path(exports[-1]).write_bytes(content)
        for problem in problems:
            print(f"tamis: {problem}", file=sys.stderr)
        if exports:
            subprocess.run([tamis, "merge", "-m", model, *exports], check=True)
    return BAD_DOCUMENTS if problems else 0


def score(lines: "RDD[str]", tamis: str, model: str, output: str) -> None:
    def score_partition(partition: Iterable[str]) -> Iterator[str]:
        with tempfile.TemporaryDirectory() as scratch:
            copy = f"{scratch}/model"
            subprocess.run([tamis, "import", "-m", copy,
                            SparkFiles.get("model.tamis")], check=True)
            scores, _ = pipe([tamis, "score", "-m", copy, "--threads", "1",
                              "--output", "jsonl"], partition, scratch)
            with scores.open(encoding="utf-8") as results:
                yield from (line.rstrip("\n") for line in results)

    with tempfile.TemporaryDirectory() as scratch:
        export = f"{scratch}/model.tamis"
        subprocess.run([tamis, "export", "-m", model, export], check=True)
        lines.context.addFile(export)
        (lines.zipWithIndex()
         .map(lambda numbered: as_json(numbered[0], id=numbered[1] + 1))
         .mapPartitions(score_partition).saveAsTextFile(output))


def main() -> int:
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
            return learn(lines, given.tamis, given.model, given.rest)
        score(lines, given.tamis, given.model, given.rest[0])
    return 0


if __name__ == "__main__":
    sys.exit(main())
