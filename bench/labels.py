#!/usr/bin/python3
"""Measures several labels for a document, and cut-offs for a precision."""

import argparse
import itertools
import json
import random
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score, precision_recall_curve
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_union
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from common import (Bench, Document, Lines, Table, at_least, at_most, check,
                    find, main, run)
from text_peers import words
from timing import MB, best, timed

EMOTIONS = "goemotions"
SCORED_COPIES = 20
LEAST_VERDICTS = 200


def label_sets(documents: Sequence[Document]) -> list[list[str]]:
    return [document.label.split(",") for document in documents]


def f1(truth: Any, given: Any) -> list[float]:
    return [100 * f1_score(truth, given, average=average, zero_division=0)
            for average in ("micro", "macro")]


def best_f1(truth: Any, scores: Any, cutoffs: Sequence[float]) -> list[str]:
    """Each figure with the cut-off, one for all labels, that is best on the
    test file. That favours the peers."""
    figures = [f1(truth, scores >= cutoff) for cutoff in cutoffs]
    return [f"{max(column):.1f}" for column in zip(*figures)]


def fasttext_learning(bench: Bench, model: Path,
                      train: Sequence[Document]) -> list[object]:
    lines = ("".join(f"__label__{label} " for label in labels) + words(one)
             for one, labels in zip(train, label_sets(train)))
    return [find("fasttext"), "supervised", "-output", model, "-loss",
            "one-vs-all", "-wordNgrams", 2, "-epoch", 25, "-lr", 0.5, "-dim",
            30, "-thread", 1, "-input", bench.write(map(str.encode, lines))]


def quality(bench: Bench) -> Lines:
    train, test = bench.read(EMOTIONS, "train"), bench.read(EMOTIONS, "test")
    binarizer = MultiLabelBinarizer()
    taught = binarizer.fit_transform(label_sets(train))
    truth = binarizer.transform(label_sets(test))
    model = bench.learn("--multi-label", bench.input(train))
    micro, macro = f1(truth, binarizer.transform(
        [result["labels"] for result in bench.score(model,
                                                    bench.input(test))]))
    yield ["Tamis", f"{micro:.1f}", f"{macro:.1f}",
           f"{at_least(micro, 56)}; {at_least(macro, 44)}"]

    features = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2,
                        sublinear_tf=True))
    svms = OneVsRestClassifier(LinearSVC(C=0.1)).fit(
        features.fit_transform([d.content.decode() for d in train]), taught)
    scores = svms.decision_function(
        features.transform([d.content.decode() for d in test]))
    yield ["TF-IDF SVMs", *best_f1(truth, scores,
                                   [step / -10 for step in range(9)])]

    run(*fasttext_learning(bench, model := bench.path(), train))
    output = run(find("fasttext"), "predict-prob", f"{model}.bin",
                 bench.write(words(d).encode() for d in test), -1)
    rows = [dict(zip(cells[::2], map(float, cells[1::2]))) for cells in
            map(str.split, output.replace("__label__", "").splitlines())]
    scores = numpy.array([[row.get(label, 0) for label in binarizer.classes_]
                          for row in rows])
    yield ["fastText", *best_f1(truth, scores,
                                [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5])]


def speed(bench: Bench) -> Lines:
    train = bench.read(EMOTIONS, "train")
    test = bench.read(EMOTIONS, "test") * SCORED_COPIES
    file, models = bench.input(train), [bench.path()]
    learning = fasttext_learning(bench, models[0], train)

    def learn() -> Any:
        models.append(bench.path())
        return timed(bench, bench.program, "learn", "-m", models[-1],
                     "--multi-label", file)[0]

    def score(*command: object) -> Any:
        usage, output = timed(bench, *command)
        check(output.count("\n") >= len(test), "answers are missing")
        return usage

    ours = best(bench, learn)
    theirs = best(bench, lambda: timed(bench, *learning)[0])
    check(bench.info(models[-1])["documents"] == len(train), "lessons lack")
    yield ["learn", f"{len(train) / ours.cpu:,.0f}",
           f"{theirs.cpu / ours.cpu:.1f}", at_least(theirs.cpu / ours.cpu, 10)]
    ours = best(bench, partial(
        score, bench.program, "score", "-m", models[-1], "--format", "lines",
        bench.write(d.content for d in test)))
    theirs = best(bench, partial(
        score, find("fasttext"), "predict", f"{models[0]}.bin",
        bench.write(words(d).encode() for d in test), -1, 0.2))
    yield ["score", f"{len(test) / ours.cpu:,.0f}",
           f"{theirs.cpu / ours.cpu:.1f}", at_least(theirs.cpu / ours.cpu, 3)]


def tagged(count: int, rng: random.Random) -> list[Document]:
    """Made-up texts with one to four of 700 labels, which follow Zipf's law.
    A label's words are shared with its neighbours, and often missing."""
    labels = list(itertools.accumulate(1 / (n + 10) for n in range(700)))
    common = list(itertools.accumulate(1 / (n + 1) for n in range(20000)))
    documents = []
    for _ in range(count):
        tags = set(rng.choices(range(700), cum_weights=labels,
                               k=rng.randint(1, 4)))
        text = [f"w{n}" for n in
                rng.choices(range(20000), cum_weights=common, k=20)]
        text += [f"t{10 * tag + rng.randrange(20)}" for tag in tags
                 for _ in range(rng.randint(0, 4))]
        rng.shuffle(text)
        documents.append(Document(",".join(f"tag{tag}" for tag in tags),
                                  " ".join(text).encode()))
    return documents


def many(bench: Bench) -> Lines:
    rng = random.Random(1)
    train, test = bench.input(tagged(40000, rng)), bench.input(
        tagged(4000, rng))
    usage, _ = timed(bench, bench.program, "learn", "-m",
                     model := bench.path(), "--multi-label", train)
    info, figures = bench.info(model), bench.eval("-m", model, test)
    bound = (2 * info["options"]["max_memory"] + 64 * MB) / MB
    error = figures["calibration_error"]
    yield [f"{100 * figures['micro_f1']:.1f}", f"{error:.3f}", info["retired"],
           f"{usage.memory / MB:.0f}",
           f"{at_most(error, 0.1)}; {at_most(usage.memory / MB, bound)}"]


def precision(name: str, bench: Bench) -> Lines:
    train, test = bench.read(name, "train"), bench.read(name, "test")
    file, held_out = bench.input(train), bench.path(".jsonl")
    model = bench.learn(file)
    bench.eval("--folds", 5, "--predictions", held_out, file)
    folds = list(map(json.loads, held_out.read_text().splitlines()))
    for label, share in itertools.product(
            sorted(label for label, count in Counter(
                d.label for d in test).items() if count >= LEAST_VERDICTS)[:3],
            (0.85, 0.95)):
        bench.tamis("init", "-m", model, "--precision", f"{label}={share}")
        expected = bench.info(model)["cutoffs"][label]["precision"]
        results = bench.score(model, bench.input(test))
        bench.tamis("init", "-m", model, "--threshold", f"{label}=learned")
        shares, _, cutoffs = precision_recall_curve(
            [one["true_label"] == label for one in folds],
            [one["probabilities"].get(label, 0) for one in folds])
        cutoff = min(cutoffs[shares[:-1] >= share], default=2)
        ours = [d.label == label for d, one in zip(test, results)
                if (one["label"], one["status"]) == (label, "sure")]
        theirs = [d.label == label for d, one in zip(test, results)
                  if one["probabilities"][label] >= cutoff]
        if len(ours) < LEAST_VERDICTS:
            continue
        found = 100 * sum(ours) / len(ours)
        yield [label, f"{100 * share:.0f}", f"{100 * expected:.1f}", len(ours),
               f"{found:.1f}", f"{100 * numpy.mean(theirs):.1f}",
               at_most(abs(found - 100 * share), 4)]


if __name__ == "__main__":
    main(argparse.ArgumentParser(description=__doc__),
         Table(f"Several labels, on {EMOTIONS}",
               ["Classifier", "Micro F1", "Macro F1", "Target"],
               {"emotions": quality}),
         Table("The same, against fastText",
               ["Work", "Per CPU second", "Ratio", "Target"],
               {"emotions-speed": speed}),
         Table("700 labels",
               ["Micro F1", "Calibration error", "Retired", "Peak MB",
                "Target"], {"many-labels": many}),
         Table("--precision, in %",
               ["Label", "Asked", "In `info`", "Verdicts", "Found",
                "scikit-learn", "Off by"],
               {f"precision-{name}": partial(precision, name)
                for name in ("imdb", "rt_polarity", "airline_tweets",
                             "waimai_zh", "finance", "20news")}))
