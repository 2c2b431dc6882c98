#!/usr/bin/python3
"""Measures builtin:sentiment, and models that start from it.

docs/sentiment.md gives the method of each row.
"""

import argparse
import json
import random
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import mean

from common import (BUILD, Bench, Document, Json, Lines, Skipped, Table,
                    at_least, main, run, share_right)

STARTER = "builtin:sentiment"
LABELS = {"pos": "positive", "neg": "negative", "neutral": "neutral"}
SHARED_WORDS = 8
LESSONS = 100
DRAWS = 10
# Above these, a peer's score is positive. The first two go by its sign.
CUT_OFFS = (-1e-9, 0, 0.05, 0.1)

# Each line of the input gets a line with the scores of the two.
PEERS = """
import sys, textblob, vaderSentiment.vaderSentiment as vader
analyzer = vader.SentimentIntensityAnalyzer()
for line in sys.stdin.buffer:
    text = line.decode()
    print(analyzer.polarity_scores(text)["compound"],
          textblob.TextBlob(text).polarity)
"""


def runs_of_words(text: str) -> set[tuple[str, ...]]:
    words = re.findall("[a-z]+", text.lower())
    return set(zip(*(words[i:] for i in range(SHARED_WORDS))))


def read(bench: Bench, name: str, part: str = "") -> list[Document]:
    documents = [Document(LABELS[d.label], d.content)
                 for d in bench.read(name, part or bench.options.part)]
    if name != "imdb":
        return documents
    # A third of the starter's sentences are quoted from reviews on IMDb.
    lines = (BUILD / "corpora/sentences.jsonl").read_text().splitlines()
    learned = set().union(*(runs_of_words(json.loads(line)["text"])
                            for line in lines))
    return [d for d in documents[::12]
            if learned.isdisjoint(runs_of_words(d.content.decode()))]


def opinions(documents: Sequence[Document]) -> list[Document]:
    return [d for d in documents if d.label != "neutral"]


def score(bench: Bench, model: Path | str,
          documents: Sequence[Document]) -> list[Json]:
    return bench.lines("score", "-m", model, "--output", "jsonl",
                       bench.input(documents))


def balanced(labels: Sequence[str], documents: Sequence[Document]) -> float:
    return 100 * mean(
        mean(label == d.label for label, d in zip(labels, documents)
             if d.label == wanted)
        for wanted in {d.label for d in documents})


def peers(bench: Bench, documents: Sequence[Document]) -> list[list[float]]:
    """For VADER and TextBlob, the balanced accuracy at each cut-off."""
    if not bench.options.peer_python.exists():
        raise Skipped("--peer-python is missing")
    lines = run(bench.options.peer_python, "-c", PEERS,
                stdin=bench.write(d.content for d in documents)).splitlines()
    return [[balanced(["positive" if float(value) > bar else "negative"
                       for value in values], documents) for bar in CUT_OFFS]
            for values in zip(*map(str.split, lines))]


def accuracy(name: str, lead: float, bench: Bench) -> Lines:
    documents = opinions(read(bench, name))
    results = score(bench, STARTER, documents)
    ours = balanced([result["label"] for result in results], documents)
    measured = peers(bench, documents)
    for how, count in (("by sign", 2), ("best cut-off", len(CUT_OFFS))):
        vader, textblob = (max(peer[:count]) for peer in measured)
        yield (len(documents), f"{ours:.2f}", how, f"{vader:.2f}",
               f"{textblob:.2f}", at_least(ours, max(vader, textblob) + lead))


def certainty(name: str, bench: Bench) -> Lines:
    documents = opinions(read(bench, name))
    results = score(bench, STARTER, documents)
    sure = [result["label"] == d.label for result, d in zip(results, documents)
            if result["status"] == "sure"]
    right = 100 * mean(sure)
    yield (f"{100 * len(sure) / len(documents):.0f}", f"{right:.1f}",
           "" if name == "rt_polarity" else at_least(right, 90))


def neutral(bench: Bench) -> Lines:
    tweets = [d for d in read(bench, "airline_tweets") if d.label == "neutral"]
    for name, documents in (
            ("neutral tweets", tweets),
            ("questions to a bank", bench.read("banking77",
                                               bench.options.part))):
        unsure = mean(result["status"] == "unsure"
                      for result in score(bench, STARTER, documents))
        yield name, len(documents), f"{100 * unsure:.0f}"


def own_lessons(with_neutral: bool, bench: Bench) -> Lines:
    pool = read(bench, "airline_tweets", "train")
    test = read(bench, "airline_tweets")
    if not with_neutral:
        pool, test = opinions(pool), opinions(test)
    if bench.options.part == "train":
        pool, test = pool[::2], pool[1::2]

    def measure(model: Path | str) -> tuple[float, float]:
        labels = [result["label"] for result in score(bench, model, test)]
        return 100 * share_right(labels, test), balanced(labels, test)

    starter = measure(STARTER)
    alone, both = [], []
    for seed in range(DRAWS):
        lessons = bench.input(random.Random(seed).sample(pool, LESSONS))
        alone.append(measure(bench.learn(lessons)))
        both.append(measure(
            bench.learn(lessons, model=bench.empty_model("--from", STARTER))))
    for i, name in enumerate(("accuracy", "balanced accuracy")):
        own, ours = mean(a[i] for a in alone), mean(b[i] for b in both)
        wins = sum(b[i] > max(a[i], starter[i]) for a, b in zip(alone, both))
        yield (name, f"{starter[i]:.1f}", f"{own:.1f}", f"{ours:.1f}",
               at_least(ours, max(starter[i], own)), f"{wins} of {DRAWS}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=("test", "train"), default="test",
                        help="use train to choose settings")
    parser.add_argument("--peer-python", type=Path,
                        default=BUILD / "peers/sentiment/bin/python",
                        help="a Python with vaderSentiment and textblob")
    main(parser,
         Table("With no lessons: balanced accuracy, in %.",
               ("Texts", "Tamis", "Peers", "VADER", "TextBlob", "Target"),
               {name: partial(accuracy, name, lead) for name, lead in (
                   ("airline_tweets", 5), ("imdb", 5), ("rt_polarity", 2))}),
         Table("Sure verdicts on the same texts, in %.",
               ("Sure", "Of those right", "Target"),
               {f"sure-{name}": partial(certainty, name)
                for name in ("airline_tweets", "imdb", "rt_polarity")}),
         Table("Text that states no opinion, or seldom.",
               ("Kind", "Texts", "Unsure, %"), {"neutral": neutral}),
         Table(f"With {LESSONS} lessons of airline_tweets, in %.",
               ("Measure", "Starter", "Lessons alone", "Both", "Target",
                "Draws won"),
               {"two-labels": partial(own_lessons, False),
                "three-labels": partial(own_lessons, True)}))
