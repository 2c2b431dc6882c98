"""What the benchmarks share: options, corpora, processes and tables."""

import argparse
import base64
import contextlib
import fnmatch
import io
import itertools
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import psutil

BUILD = Path(__file__).resolve().parents[1] / "build"
PEERS = BUILD / "peers"
MAIL = "spamassassin"
INDEXED = (MAIL, "trec06p", "recent")  # Corpora of whole messages.
Json = dict[str, Any]


class Document(NamedTuple):
    label: str
    content: bytes
    path: Path | None = None  # Only mail has one.

    def request(self, op: str) -> Json:
        """The document as a request to the daemon."""
        fields = {"op": op} | ({"label": self.label} if op == "learn" else {})
        if self.path:
            return fields | {
                "message_base64": base64.b64encode(self.content).decode()}
        return fields | {"text": self.content.decode()}


class Failed(Exception):
    """A program failed or gave wrong answers."""


class Skipped(Exception):
    """A row lacks a program or a corpus."""


def check(condition: object, complaint: str) -> None:
    if not condition:
        raise Failed(complaint)


def run(*words: object, stdin: Path | None = None,
        stdout: Path | None = None) -> str:
    """Runs a command that must succeed. Returns its output, or files it."""
    with (open(stdin or os.devnull, "rb") as source,
          open(stdout or os.devnull, "wb") as sink):
        done = subprocess.run(
            list(map(str, words)), stdin=source, stderr=subprocess.PIPE,
            stdout=sink if stdout else subprocess.PIPE, errors="replace",
            timeout=900)
    check(done.returncode == 0, f"{' '.join(map(str, words))} exited with "
          f"{done.returncode}: {done.stderr[-500:]}")
    return done.stdout or ""


def find(program: str) -> str:
    path = shutil.which(program, path=f"{PEERS}/usr/bin:{os.environ['PATH']}")
    if not path:
        raise Skipped(f"{program} is missing")
    return path


def wait_until(condition: Callable[[], object], what: str,
               pause: float = 0.02) -> None:
    deadline = time.monotonic() + 90
    while not condition():
        check(time.monotonic() < deadline, f"timed out waiting for {what}")
        time.sleep(pause)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def server(ports: Sequence[int], *words: object) -> Iterator[psutil.Process]:
    """Runs a program that listens on loopback."""
    with tempfile.TemporaryFile("w+") as log, psutil.Popen(
            list(map(str, words)), stdout=log, stderr=log) as process:
        def ready() -> bool:
            if process.poll() is not None:
                log.seek(0)
                raise Failed(f"{words[0]} stopped: {log.read()[-500:]}")
            return all(map(is_listening, ports))

        try:
            wait_until(ready, str(words[0]))
            yield process
        finally:
            if process.poll() is None:
                process.terminate()


@dataclass
class Daemon:
    """A running Tamis or Rspamd."""
    processes: list[psutil.Process]
    port: int
    milter_port: int
    learn_port: int
    token: str

    @cached_property
    def _stream(self) -> io.BufferedRWPair:
        with socket.create_connection(("127.0.0.1", self.port), 60) as peer:
            return peer.makefile("rwb")

    def ask(self, request: Json) -> Json:
        """Sends one JSON line, and returns the reply."""
        self._stream.write(
            json.dumps(request | {"token": self.token}).encode() + b"\n")
        self._stream.flush()
        reply: Json = json.loads(self._stream.readline())
        check(reply.get("status") != "error", str(reply))
        return reply


class Bench:
    """A run's options, and a scratch folder for its models and inputs."""

    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.program: Path = options.tamis.resolve()
        self.cleanup = contextlib.ExitStack()  # For what outlasts a row.
        self._numbers = itertools.count()

    def path(self, suffix: str = "") -> Path:
        """A name that is not in use."""
        return self.folder / f"{next(self._numbers)}{suffix}"

    def write(self, lines: Iterable[bytes], suffix: str = ".txt") -> Path:
        path = self.path(suffix)
        with path.open("wb") as file:
            file.writelines(line + b"\n" for line in lines)
        return path

    def corpus(self, name: str, file: str) -> Path:
        path: Path = self.options.corpora.resolve() / name / file
        if not path.exists():
            raise Skipped(f"{name}/{file} is missing")
        return path

    def read(self, name: str, part: str) -> list[Document]:
        """The part "train", "test" or "all". Every fifth message is a test."""
        if name not in INDEXED:
            rows = self.corpus(name, f"{part}.tsv").read_bytes().splitlines()
            return [Document(label.decode(), text)
                    for label, text in (row.split(b"\t", 1) for row in rows)]
        index = self.corpus(name, "index")
        lines = map(str.split, index.read_text().splitlines())
        return [Document(label, (path := index.parent / file).read_bytes(),
                         path)
                for i, (label, file) in enumerate(lines)
                if part in ("all", "test" if i % 5 == 4 else "train")]

    def message(self, label: str, content: bytes) -> Document:
        path = self.path(".eml")
        path.write_bytes(content)
        return Document(label, content, path)

    def input(self, documents: Sequence[Document]) -> Path:
        """A file from which Tamis reads the documents and their labels."""
        if not documents[0].path:
            return self.write((d.label.encode() + b"\t" + d.content
                               for d in documents), ".tsv")
        (folder := self.path()).mkdir()
        return self.write(f"{d.label} {d.path}".encode()
                          for d in documents).rename(folder / "index")

    def tamis(self, *words: object) -> str:
        return run(self.program, *words)

    def lines(self, *words: object) -> list[Json]:
        return list(map(json.loads, self.tamis(*words).split("\n")[:-1]))

    def info(self, model: Path) -> Json:
        return self.lines("info", "-m", model, "--json")[0]

    def eval(self, *words: object) -> Json:
        return self.lines("eval", "--json", "--top", 0, *words)[0]

    def score(self, model: Path, *words: object) -> list[Json]:
        return self.lines("score", "-m", model, "--output", "jsonl", *words)

    def learn(self, *words: object, model: Path | None = None) -> Path:
        """Teaches `model`, or a new one, and returns it."""
        model = model or self.path()
        self.tamis("learn", "-m", model, *words)
        return model

    @cache
    def trained(self, name: str) -> Path:
        """A model of a corpus's training part, for rows that only read it."""
        return self.learn(self.input(shuffled(self.read(name, "train"))))

    def empty_model(self, *words: object) -> Path:
        self.tamis("init", "-m", model := self.path(), *words)
        return model

    @contextlib.contextmanager
    def serve(self, model: Path, *words: object) -> Iterator[Daemon]:
        port, milter = free_port(), free_port()
        with server([port, milter], self.program, "serve", "-m", model,
                    "--listen", f"127.0.0.1:{port}",
                    "--milter", f"127.0.0.1:{milter}", *words) as process:
            yield Daemon([process], port, milter, port,
                         (model / "token").read_text().strip())

    def settle(self, model: Path) -> None:
        """Waits until a daemon's maintenance leaves the model alone."""
        def unchanged() -> bool:
            digest = self.info(model)["digest"]
            time.sleep(3)
            return bool(self.info(model)["digest"] == digest)

        wait_until(unchanged, "maintenance to end")


def only(label: str, documents: Sequence[Document]) -> list[Document]:
    return [document for document in documents if document.label == label]


def is_sure(result: Json, label: str) -> bool:
    return bool(result["status"] == "sure" and result["label"] == label)


def shuffled(documents: Sequence[Document]) -> list[Document]:
    return random.Random(1).sample(documents, len(documents))


def share_right(labels: Sequence[str], documents: Sequence[Document]) -> float:
    check(len(labels) == len(documents),
          f"{len(labels)} answers for {len(documents)} documents")
    return sum(label == document.label for label, document
               in zip(labels, documents)) / len(documents)


def at_least(value: float, bound: float) -> str:
    return f">= {bound:.4g}: {'met' if value >= bound else 'MISSED'}"


def at_most(value: float, bound: float) -> str:
    return f"<= {bound:.4g}: {'met' if value <= bound else 'MISSED'}"


Lines = Iterator[Sequence[object]]
Row = Callable[[Bench], Lines]


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: dict[str, Row]  # Each gives one or more lines.


def markdown(*lines: Sequence[object]) -> str:
    columns = []
    for cells in itertools.zip_longest(*lines, fillvalue=""):
        width = max(len(str(cell)) for cell in cells)
        head, *body = (str(cell).ljust(width) for cell in cells)
        columns.append([head, "-" * width, *body])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns))


def main(parser: argparse.ArgumentParser, *tables: Table) -> None:
    """Prints the chosen rows as Markdown, and exits with 1 if any failed."""
    names = [name for table in tables for name in table.rows]
    parser.epilog = "rows: " + " ".join(names)
    parser.add_argument("corpora", type=Path, help="the unpacked corpora")
    parser.add_argument("rows", nargs="*", default=["*"],
                        help="names or shell patterns (default: all)")
    parser.add_argument("--tamis", type=Path, default=BUILD / "tamis")
    parser.add_argument("--runs", type=int, default=3,
                        help="time the best of this many (default: 3)")
    options = parser.parse_intermixed_args()
    chosen: set[str] = set()
    for pattern in options.rows:
        chosen.update(fnmatch.filter(names, pattern)
                      or parser.error(f"no row matches {pattern}"))
    failed = False
    # Not the system's temporary folder: if that is in memory, syncs are free.
    BUILD.mkdir(exist_ok=True)
    with (tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD) as folder,
          (bench := Bench(options, Path(folder))).cleanup):
        for table in tables:
            lines = []
            for name in filter(chosen.__contains__, table.rows):
                start = time.monotonic()
                try:
                    for line in table.rows[name](bench):
                        lines.append([name, *line])
                except Skipped as reason:
                    lines.append([name, f"skipped: {reason}"])
                except Failed as reason:
                    failed = True
                    lines.append([name, "FAILED"])
                    print(f"{name}: {reason}", file=sys.stderr)
                print(f"{name}: {time.monotonic() - start:.0f} s",
                      file=sys.stderr)
            if lines:
                print(table.title, markdown(["Row", *table.columns], *lines),
                      sep="\n\n", end="\n\n", flush=True)
    sys.exit(failed)
