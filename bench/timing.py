"""Timing commands, and comparing their costs."""

import json
import resource
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from common import (PEERS, Bench, Document, Skipped, at_least, check, find,
                    run, share_right)

HERE = Path(__file__).resolve().parent
MB = 10**6
SHORT = "airline_tweets"
Documents = Sequence[Document]


class Usage(NamedTuple):
    cpu: float  # Seconds, in all threads and processes.
    wall: float
    memory: float  # Bytes.
    p50: float = 0  # Seconds, for requests over a socket.
    p99: float = 0

    def __str__(self) -> str:
        text = f"{self.cpu:.3f} / {self.wall:.3f} / {self.memory / MB:.0f}"
        if self.p99:
            text += f"; p50 {self.p50 * 1e3:.2f}, p99 {self.p99 * 1e3:.2f} ms"
        return text


def least(usages: Sequence[Usage]) -> Usage:
    return Usage(*(min(figures) for figures in zip(*usages)))


def best(bench: Bench, attempt: Callable[[], Usage]) -> Usage:
    """The least of each figure. Tamis and its peers get as many attempts."""
    return least([attempt() for _ in range(bench.options.runs)])


def timed(bench: Bench, *words: object,
          stdin: Path | None = None) -> tuple[Usage, str]:
    """One command's cost and output."""
    def children() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    # A child of this process would report this process's peak memory.
    memory, output = bench.folder / "memory", bench.folder / "output"
    cpu, wall = children(), time.monotonic()
    run(find("time"), "-f", "%M", "-o", memory, *words, stdin=stdin,
        stdout=output)
    return (Usage(children() - cpu, time.monotonic() - wall,
                  1024 * int(memory.read_text())), output.read_text())


def measure(bench: Bench, words: Sequence[object],
            verify: Callable[[str], object] = str,
            prepare: Callable[[], object] = str,
            stdin: Path | None = None) -> Usage:
    """Times a command. A run counts only if `verify` accepts its output."""
    def attempt() -> Usage:
        prepare()
        usage, output = timed(bench, *words, stdin=stdin)
        verify(output)
        return usage

    return best(bench, attempt)


def check_labels(labels: Sequence[str], documents: Documents) -> None:
    """Requires a tenth fewer errors than the commonest label would make."""
    commonest = max(Counter(d.label for d in documents).values())
    right = share_right(labels, documents)
    check(1 - right < 0.9 * (1 - commonest / len(documents)),
          f"only {right:.1%} of the answers are right")


def check_results(output: str, documents: Documents) -> None:
    """The same for Tamis's output, in TSV or JSON lines."""
    lines = output.split("\n")[:-1]
    check_labels([json.loads(line)["label"] for line in lines]
                 if output.startswith("{")
                 else [line.split("\t")[1] for line in lines[1:]], documents)


def unpacked(program: str, *settings: str) -> list[object]:
    """The command for a peer, which may need the libraries beside it."""
    folders = [PEERS / "usr/lib", *PEERS.glob("usr/lib/*-linux-gnu"),
               PEERS / "usr/lib/rspamd"]
    return ["env", f"LD_LIBRARY_PATH={':'.join(map(str, folders))}", *settings,
            find(program)]


def in_python(bench: Bench, python: object, *words: object) -> Usage:
    return best(bench, lambda: Usage(
        *json.loads(run(python, HERE / "in_python.py", *words))))


def compare(work: str, ours: Usage, peer: str, theirs: Usage, goal: float = 0,
            figure: str = "cpu") -> list[object]:
    """A line of ratios, each above 1 where Tamis is ahead."""
    ratios = {name: their / our for name, our, their
              in zip(Usage._fields, ours, theirs) if our}
    return [work, ours, peer, theirs,
            *(f"{ratios[name]:.2f}" for name in Usage._fields[:3]),
            f"{figure} {ratios[figure]:.2f} {at_least(ratios[figure], goal)}"
            * bool(goal)]


def against(work: str, ours: Usage, peer: str, theirs: Callable[[], Usage],
            goal: float = 0, figure: str = "cpu") -> list[object]:
    """The same for a peer that may be missing."""
    try:
        return compare(work, ours, peer, theirs(), goal, figure)
    except Skipped as reason:
        return [work, ours, peer, f"skipped: {reason}"]


def varied(documents: Documents, copies: int) -> list[Document]:
    """Copies that each swap two letters, and so bring words of their own."""
    def swap(copy: int) -> bytes:
        # Bytes from 0xa0 on can stand for each other inside UTF-8.
        pairs = [b"cdfgmpuwyb"[copy - 1:copy + 1], bytes([0xa0 + copy, 0xb0])]
        return bytes.maketrans(b"".join(pairs),
                               b"".join(pair[::-1] for pair in pairs))

    return [*documents, *(d._replace(content=d.content.translate(table))
                          for table in map(swap, range(1, copies))
                          for d in documents)]
