"""Every other input, kind and command at two sizes, for bench/speed.py."""

import contextlib
import csv
import importlib.util
import json
import mailbox
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from common import (MAIL, Bench, Document, Lines, Row, Skipped, check, find,
                    only, run, shuffled)
from speed_files import (Costs, Work, Writer, check_lessons, tamis,
                         tamis_learn, tamis_score)
from timing import (SHORT, Documents, Usage, check_labels, check_results,
                    in_python, measure, varied)

# A job gives (work, documents, Tamis's usage) and perhaps scikit-learn's.
Steps = Iterator[tuple[str, int, Usage, Usage | None]]
Job = Callable[[Bench, int], Steps]


def growth(job: Job) -> Row:
    def row(bench: Bench) -> Lines:
        for (work, few, small, _), (_, many, large, peer) in zip(
                list(job(bench, 1)), job(bench, 10)):
            each, later = 1e6 * small.cpu / few, 1e6 * large.cpu / many
            yield (work, few, small, large, f"{each:.1f}", f"{later:.1f}",
                   f"{later / each:.2f}",
                   f"{peer.cpu / large.cpu:.1f}" if peer else "")

    return row


def scaled(bench: Bench, name: str, scale: int) -> Work:
    """Some of a training set in varied copies, and a repeated test set."""
    return Work(varied(bench.read(name, "train")[:5000], scale),
                bench.read(name, "test") * 2 * scale)


def steps(work: Work, ours: Costs, theirs: Costs | None = None) -> Steps:
    for i, name in enumerate(Costs._fields):
        yield name, len(work[i]), ours[i], theirs[i] if theirs else None


def write_csv(bench: Bench, documents: Documents) -> Path:
    with (path := bench.path(".csv")).open("w", newline="") as file:
        csv.writer(file).writerows([("label", "text"), *(
            (d.label, d.content.decode()) for d in documents)])
    return path


def write_jsonl(bench: Bench, documents: Documents) -> Path:
    return bench.write((json.dumps(
        {"label": d.label, "text": d.content.decode()}).encode()
        for d in documents), ".jsonl")


def write_compressed(program: str, suffix: str, bench: Bench,
                     documents: Documents) -> Path:
    run(find(program), "-1", path := bench.input(documents))
    return Path(f"{path}{suffix}")


def text_job(name: str, write: Writer, bench: Bench, scale: int) -> Steps:
    work = scaled(bench, name, scale)
    return steps(work, tamis(bench, work, write=write))


def write_mbox(bench: Bench, documents: Documents) -> Path:
    with contextlib.closing(mailbox.mbox(path := bench.path())) as box:
        for document in documents:
            box.add(document.content)
    return path


def write_maildir(bench: Bench, documents: Documents) -> Path:
    mailbox.Maildir(path := bench.path())  # Its add() syncs every message.
    for i, document in enumerate(documents):
        (path / f"cur/{i:06}.example:2,S").write_bytes(document.content)
    return path


def mailbox_job(write: Writer, bench: Bench, scale: int) -> Steps:
    train = shuffled(bench.read(MAIL, "train"))[:480 * scale]
    test = bench.read(MAIL, "test")[::2] * scale
    ham = only("ham", train)
    yield "learn", len(ham), tamis_learn(
        bench, bench.path(), len(ham), "--label", "ham",
        write(bench, ham)), None
    yield "score", len(test), tamis_score(
        bench, bench.trained(MAIL), test, write(bench, test)), None


def scikit_learn(bench: Bench, name: str, work: Work, write: Writer) -> Costs:
    if not importlib.util.find_spec("sklearn"):
        raise Skipped("scikit-learn is missing")
    model, output = bench.path(), bench.path()
    costs = Costs(in_python(bench, sys.executable, "learn", name,
                            write(bench, work.train), model),
                  in_python(bench, sys.executable, "score", name,
                            write(bench, work.test), model, output))
    check_labels(output.read_text().split(), work.test)
    return costs


def textbook_job(kind: str, bench: Bench, scale: int) -> Steps:
    work = scaled(bench, "rt_polarity", scale)
    return steps(work, tamis(bench, work, "--kind", kind, "--ngrams", 2),
                 scikit_learn(bench, f"{kind.title()}NB", work, Bench.input)
                 if scale > 1 else None)


def table_job(name: str, label: int, peer: str, bench: Bench,
              scale: int) -> Steps:
    def write(bench: Bench, rows: Documents) -> Path:
        return bench.write([b"label," + header.content, *(
            row.label.encode() + b"," + row.content for row in rows)], ".csv")

    lines = bench.corpus(name, f"{name}.csv").read_bytes().splitlines()
    header, *rows = (Document(cells.pop(label).decode(), b",".join(cells))
                     for cells in (line.split(b",") for line in lines))
    rows *= 10000 // len(rows) * scale
    work = Work(rows, rows)
    return steps(work, tamis(bench, work, "--kind", "table", write=write),
                 scikit_learn(bench, peer, work, write) if scale > 1 else None)


def analysis_job(bench: Bench, scale: int) -> Steps:
    def check_report(output: str) -> None:
        report = json.loads(output)
        check(report["documents"] == len(train)
              and report["accuracy"] > report["no_information_rate"], output)

    train = varied(bench.read(SHORT, "train")[:2000], scale)
    test = bench.read(SHORT, "test") * scale
    yield "explain", len(test), measure(
        bench, [bench.program, "explain", "-m", bench.trained(SHORT),
                "--json", bench.input(test)],
        partial(check_results, documents=test)), None
    for method in "--online", "--folds=5":
        yield f"eval {method}", len(train), measure(
            bench, [bench.program, "eval", "--json", method,
                    bench.input(train)],
            check_report), None
    few = varied(train[:500], scale)
    yield "tune", len(few), measure(
        bench, [bench.program, "tune", bench.input(few)],
        lambda output: check("--alpha" in output, output)), None


def upkeep_job(bench: Bench, scale: int) -> Steps:
    def change(lessons: int, *words: object) -> Usage:
        def restore() -> None:
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(model, copy)

        return measure(bench, [bench.program, *words, "-m", copy],
                       lambda _: check_lessons(bench, copy, lessons), restore)

    def check_export(_: str) -> None:
        bench.tamis("import", "-m", restored := bench.path(), backup)
        check_lessons(bench, restored, size)

    work = scaled(bench, SHORT, scale)
    size, copy, backup = len(work.train), bench.path(), bench.path()
    tenth = bench.input(work.train[:size // 10])
    model = bench.learn(bench.input(work.train[size // 10:]))
    bench.learn("--batch", "tenth", tenth, model=model)
    other = bench.learn(bench.input(varied(work.test[:2000], scale)))
    left, merged = size - size // 10, size + 2000 * scale
    yield "forget a file", size // 10, change(left, "forget", tenth), None
    yield "forget a batch", size // 10, change(
        left, "forget", "--batch", "tenth"), None
    yield "rebuild", size, change(size, "rebuild"), None
    yield "merge", merged, change(merged, "merge", other), None
    yield "export", size, measure(
        bench, [bench.program, "export", "-m", model, backup], check_export,
        partial(backup.unlink, missing_ok=True)), None


JOBS: dict[str, Job] = {
    "tsv": partial(text_job, SHORT, Bench.input),
    "csv": partial(text_job, SHORT, write_csv),
    "jsonl": partial(text_job, SHORT, write_jsonl),
    "gzip": partial(text_job, SHORT, partial(write_compressed, "gzip", ".gz")),
    "zstd": partial(text_job, SHORT,
                    partial(write_compressed, "zstd", ".zst")),
    "chinese": partial(text_job, "waimai_zh", Bench.input),
    "mbox": partial(mailbox_job, write_mbox),
    "maildir": partial(mailbox_job, write_maildir),
    **{kind: partial(textbook_job, kind)
       for kind in ("multinomial", "bernoulli", "complement")},
    "numbers": partial(table_job, "pima", -1, "GaussianNB"),
    "categories": partial(table_job, "mushroom", 0, "CategoricalNB"),
    "analysis": analysis_job,
    "upkeep": upkeep_job,
}
ROWS = {f"growth-{name}": growth(job) for name, job in JOBS.items()}
