#!/usr/bin/python3
"""Checks that Tamis agrees with scikit-learn and with R's caret.

It exits with 1 on a disagreement. docs/benchmarks.md gives each row's method.
"""

import argparse
import csv
import math
import shutil
from functools import partial
from typing import Any

import numpy
from sklearn import feature_extraction, naive_bayes, preprocessing

from common import Bench, Json, Lines, Skipped, Table, check, main, run

TOLERANCE = 1e-6
# Prints lines of LABEL,STATISTIC,VALUE. The overall ones have the label "all".
CARET = """
cases <- read.delim(commandArgs(TRUE)[1], FALSE, stringsAsFactors = TRUE)
result <- caret::confusionMatrix(cases$V1, cases$V2)
cat(sprintf("all,%s,%.17g\\n", names(result$overall), result$overall),
    sep = "")
each <- as.data.frame(as.table(result$byClass))
cat(sprintf("%s,%s,%.17g\\n", sub("Class: ", "", each$Var1), each$Var2,
            each$Freq), sep = "")
"""
CARET_NAMES = {
    "Sensitivity": "recall",
    "Specificity": "specificity",
    "Pos Pred Value": "precision",
    "Neg Pred Value": "negative_predictive_value",
    "F1": "f1",
    "Prevalence": "prevalence",
    "Balanced Accuracy": "balanced_accuracy",
}


def posteriors(results: list[Json], peer: Any, documents: object) -> Lines:
    ours = numpy.array([[result["posteriors"][name] for name in peer.classes_]
                        for result in results])
    difference = abs(ours - peer.predict_proba(documents)).max()
    check(difference <= TOLERANCE, f"posteriors differ by {difference:g}")
    yield type(peer).__name__, f"{ours.size} posteriors", f"{difference:.1e}"


def textbook(kind: str, bench: Bench) -> Lines:
    options = "--kind", kind, "--ngrams", 1
    train, test = (bench.corpus("sms_spam", f"{part}.tsv")
                   for part in ("train", "test"))
    known, unseen = ([line["features"]
                      for line in bench.lines("tokens", *options, path)]
                     for path in (train, test))
    columns = feature_extraction.DictVectorizer()
    peer = getattr(naive_bayes, f"{kind.title()}NB")().fit(
        columns.fit_transform(known),
        [document.label for document in bench.read("sms_spam", "train")])
    return posteriors(bench.score(bench.learn(*options, train), test), peer,
                      columns.transform(unseen))


def table(name: str, label: str, numeric: bool, bench: Bench) -> Lines:
    # Tamis skips "?" as a missing cell, which CategoricalNB cannot do.
    text = bench.corpus(name, f"{name}.csv").read_bytes()
    rows = list(csv.DictReader(
        text.decode().replace("?", "other").splitlines()))
    names = [column for column in rows[0] if column != label]
    labels = [row.pop(label) for row in rows]
    cells = numpy.array([list(row.values()) for row in rows])
    if numeric:
        # GaussianNB smooths by the largest variance, and Tamis by each
        # column's own. They agree where those are alike.
        cells = preprocessing.scale(cells.astype(float))
    path = bench.write((",".join(map(str, row)).encode() for row in (
        [label, *names], *([own, *row] for own, row in zip(labels, cells)))),
        ".csv")
    if not numeric:
        cells = preprocessing.OrdinalEncoder().fit_transform(cells)
    peer = naive_bayes.GaussianNB() if numeric else naive_bayes.CategoricalNB()
    model = bench.learn("--kind", "table", "--label-column", label, path)
    return posteriors(bench.score(model, "--label-column", label, path),
                      peer.fit(cells, labels), cells)


def caret(bench: Bench) -> Lines:
    name = "airline_tweets"
    if not shutil.which("Rscript") or not run(
            "Rscript", "-e", 'cat(system.file(package = "caret"))'):
        raise Skipped("caret is missing")
    train, test = (bench.corpus(name, f"{part}.tsv")
                   for part in ("train", "test"))
    report = bench.eval("--test", test, train)
    low, high = report["accuracy_interval"]
    ours = {("all", "Accuracy"): report["accuracy"],
            ("all", "Kappa"): report["kappa"],
            ("all", "AccuracyLower"): low,
            ("all", "AccuracyUpper"): high,
            ("all", "AccuracyNull"): report["no_information_rate"],
            ("all", "AccuracyPValue"): report["p_value"],
            **{(label, theirs): figures[key]
               for label, figures in report["labels"].items()
               for theirs, key in CARET_NAMES.items()}}
    # caret counts the confusions itself, from what `score` answers.
    results = bench.score(bench.learn(train), test)
    cases = bench.write(f"{result['label']}\t{document.label}".encode()
                        for result, document
                        in zip(results, bench.read(name, "test")))
    output = run("Rscript", bench.write([CARET.encode()]), cases)
    theirs = {(label, statistic): value for label, statistic, value
              in csv.reader(output.splitlines())}
    errors = {key: abs(ours[key] / float(theirs[key]) - 1) for key in ours}
    for key, error in errors.items():
        check(error <= TOLERANCE, f"{key} is {ours[key]}, not {theirs[key]}")
    yield ("confusionMatrix", f"{len(ours)} statistics",
           f"{max(errors.values()):.1e} (relative)")


def titanic(bench: Bench) -> Lines:
    path = bench.corpus("titanic", "titanic.csv")
    # The column `alive` repeats the label.
    report = bench.eval("--folds", 5, "--kind", "table", "--label-column",
                        "survived", "--ignore-column", "alive", path)
    rows = len(path.read_text().splitlines()) - 1
    accuracy, chance = report["accuracy"], report["no_information_rate"]
    check(report["documents"] == rows and math.isfinite(report["log_loss"])
          and report["accuracy_interval"][0] > chance, str(report))
    yield "none", (f"{rows} rows: accuracy {accuracy:.3f}, against "
                   f"{chance:.3f} for the commonest label")


if __name__ == "__main__":
    main(argparse.ArgumentParser(description=__doc__), Table(
        f"Agreement, to within {TOLERANCE:g}.",
        ("Peer", "Compared", "Largest difference"), {
            **{kind: partial(textbook, kind)
               for kind in ("multinomial", "bernoulli", "complement")},
            "iris": partial(table, "iris", "species", True),
            "pima": partial(table, "pima", "class", True),
            "mushroom": partial(table, "mushroom", "type", False),
            "caret": caret,
            "titanic": titanic,
        }))
