#!/usr/bin/python3
"""Measures what to label next, and the search for wrong labels."""

import argparse
import json
import random
from functools import partial
from statistics import mean

from common import (Bench, Document, Json, Lines, Table, at_least, at_most,
                    main)

SEEDS = range(5)
LABELS = 600
ROUND = 50
FLIPPED_SHARE = 0.03


def label_in_rounds(bench: Bench, pool: list[Document], test: list[Document],
                    suggested: bool) -> Json:
    """The figures of a model that starts empty, and what `info` says."""
    model = bench.empty_model()
    texts = bench.write(document.content for document in pool)
    for start in range(0, LABELS, ROUND):
        picks = pool[start:start + ROUND]
        if suggested:
            picks = [pool[int(pick["id"]) - 1] for pick in bench.lines(
                "suggest", "-m", model, "--top", ROUND, "--output", "jsonl",
                "--format", "lines", texts)]
        bench.learn("--no-header", bench.input(picks), model=model)
    return bench.info(model) | bench.eval("-m", model, bench.input(test))


def suggest(name: str, bench: Bench) -> Lines:
    train, test = bench.read(name, "train"), bench.read(name, "test")
    # The picks from one pool are always the same, so each seed has its own.
    pools = [random.Random(seed).sample(train, len(train) // 2)
             for seed in SEEDS]
    baseline = 0.0
    for suggested in (False, True):
        runs = [label_in_rounds(bench, pool, test, suggested)
                for pool in pools]
        accuracy, error, said = (
            mean(run[figure] for run in runs) for figure in
            ("accuracy", "calibration_error", "recent_accuracy"))
        worst = max(run["calibration_error"] for run in runs)
        yield ["suggest" if suggested else "random", f"{accuracy:.3f}",
               f"{said:.3f}", f"{error:.3f}", f"{worst:.3f}",
               f"accuracy {at_least(accuracy, baseline)}; "
               f"error {at_most(error, 0.05)}" if suggested else ""]
        baseline = accuracy


def wrong_labels(name: str, bench: Bench) -> Lines:
    documents = bench.read(name, "train")
    labels = sorted({document.label for document in documents})
    rng = random.Random(1)
    flipped = rng.sample(range(len(documents)),
                         round(FLIPPED_SHARE * len(documents)))
    for place in flipped:
        others = [one for one in labels if one != documents[place].label]
        documents[place] = documents[place]._replace(label=rng.choice(others))
    bench.eval("--folds", 5, "--predictions", file := bench.path(".jsonl"),
               bench.input(documents))
    results = sorted(map(json.loads, file.read_text().splitlines()),
                     key=lambda result: float(result["true_probability"]))
    suspects = {int(result["id"]) - 1 for result in results[:len(flipped)]}
    found = len(suspects.intersection(flipped)) / len(flipped)
    yield [len(flipped), f"{found:.3f}", at_least(found, 0.8)]


if __name__ == "__main__":
    main(argparse.ArgumentParser(description=__doc__),
         Table(f"{LABELS} labels in rounds of {ROUND}, mean of {len(SEEDS)}",
               ["Picks", "Accuracy", "In `info`", "Calibration error",
                "Worst", "Target"],
               {f"suggest-{name}": partial(suggest, name)
                for name in ("airline_tweets", "banking77")}),
         Table("Flipped labels among as many top suspects",
               ["Flipped", "Found", "Target"],
               {"wrong-labels": partial(wrong_labels, "banking77")}))
