#!/usr/bin/python3
"""Measures the starter models, and learning from unlabelled text.

docs/sentiment.md gives the method of each row.
"""

import argparse
import json
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean, mean

from common import (BUILD, Bench, Document, Json, Lines, Skipped, Table,
                    at_least, at_most, main, only, run)
from timing import timed

STARTER = "builtin:sentiment"
NEUTRAL = "builtin:sentiment-neutral"
LABELS = {"pos": "positive", "neg": "negative"}
SETS = ("rt_polarity", "airline_tweets", "sms_spam", "banking77", "20news",
        "imdb", "waimai_zh", "finance", "tweet_sentiment", "uber_stars")
# Those that have neutral texts, with VADER's macro F1.
WITH_NEUTRAL = {"airline_tweets": 47, "tweet_sentiment": 52, "finance": 48}
PHRASES = Path(__file__).with_name("short-opinions.tsv")
UNLABELLED = 4000
SHARED_WORDS = 8
DRAWS = 3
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
    documents = [Document(LABELS.get(d.label, d.label), d.content)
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


def means_of(rows: Sequence[Sequence[float]]) -> list[float]:
    return [mean(column) for column in zip(*rows)]


def draws(bench: Bench, name: str
          ) -> Iterator[tuple[list[Document], list[Document]]]:
    """Training rows in a new order for each draw, and the rows to measure."""
    pool = [Document(LABELS.get(d.label, d.label), d.content)
            for d in bench.read(name, "train")]
    test = read(bench, name)
    seeds = range(DRAWS)
    if bench.options.part == "train":
        # Settings are chosen on more draws than are reported, and on others.
        seeds = range(DRAWS, 3 * DRAWS)
        test = test[::3]
        taken = set(test)
        pool = [d for d in pool if d not in taken]
    for seed in seeds:
        yield random.Random(seed).sample(pool, len(pool)), test


def guess(bench: Bench, model: Path, documents: Sequence[Document]) -> Path:
    texts = bench.write(d.content for d in documents[-UNLABELLED:])
    return bench.learn("--unlabelled", "--format", "lines", texts, model=model)


def first_lessons(pool: list[Document], count: int,
                  each: int) -> list[Document]:
    """`count` rows, or `each` of each label where the labels are many."""
    if len({d.label for d in pool}) <= 10:
        return pool[:count]
    met: Counter[str] = Counter()
    lessons = []
    for document in pool:
        met[document.label] += 1
        if met[document.label] <= each:
            lessons.append(document)
    return lessons


def unlabelled(count: int, each: int, goal: float, bench: Bench) -> Lines:
    ratios, rises = [], []
    for name in SETS:
        figures = []
        for pool, test in draws(bench, name):
            lessons = first_lessons(pool, count, each)
            taken = set(map(id, lessons))
            model, file = bench.learn(bench.input(lessons)), bench.input(test)
            before = bench.eval("-m", model, file)
            guess(bench, model, [d for d in pool if id(d) not in taken])
            after = bench.eval("-m", model, file)
            figures.append([100 * report[measure]
                            for measure in ("accuracy", "calibration_error")
                            for report in (before, after)])
        means = means_of(figures)
        ratios.append((100 - means[1]) / (100 - means[0]))
        rises.append(means[3] - means[2])
        yield (name, *(f"{value:.1f}" for value in means),
               at_least(means[1], means[0] - 2), at_most(rises[-1], 2))
    ratio = geometric_mean(ratios)
    yield ("all", "errors: 1", f"{ratio:.3f}", "", f"{mean(rises):+.1f}",
           at_most(ratio, goal), at_most(mean(rises), 2))


def adapted(name: str, goal: float, bench: Bench) -> Lines:
    def measure(model: Path | str, test: list[Document]) -> float:
        return balanced([r["label"] for r in score(bench, model, test)], test)

    figures = []
    for pool, test in draws(bench, name):
        model = bench.empty_model("--from", STARTER)
        guess(bench, model, opinions(pool))
        figures.append(measure(model, opinions(test)))
    yield (f"{measure(STARTER, opinions(test)):.1f}", f"{mean(figures):.1f}",
           at_least(mean(figures), goal) if goal else "")


def phrases(bench: Bench) -> Lines:
    for model in (STARTER, NEUTRAL):
        report = bench.eval("-m", model, PHRASES)
        yield (model, report["documents"], f"{100 * report['accuracy']:.0f}",
               at_least(100 * report["accuracy"], 90))


def three_labels(bench: Bench) -> Lines:
    lines = []
    for name, vader in WITH_NEUTRAL.items():
        figures = []
        for pool, test in draws(bench, name):
            model = guess(bench, bench.empty_model("--from", NEUTRAL), pool)
            figures.append([
                100 * bench.eval("-m", one, bench.input(test))["macro_f1"]
                for one in (NEUTRAL, model)])
        lines.append([vader, *means_of(figures)])
        yield name, *(f"{value:.1f}" for value in lines[-1])
    peer, alone, after = means_of(lines)
    yield ("mean", f"{peer:.1f}", f"{alone:.1f}", f"{after:.1f}",
           at_least(alone, peer), at_least(after, 55))


def own_lessons(name: str, bench: Bench) -> Lines:
    def measure(model: Path | str) -> float:
        return 100 * float(bench.eval("-m", model, file)["accuracy"])

    for count in (50, 200, 1000):
        figures = []
        for pool, test in draws(bench, name):
            lessons, file = bench.input(pool[:count]), bench.input(test)
            figures.append([measure(bench.learn(lessons))] + [
                measure(bench.learn(lessons, model=bench.empty_model(
                    "--from", starter))) for starter in (STARTER, NEUTRAL)])
        alone, *both = means_of(figures)
        for starter, ours in zip((STARTER, NEUTRAL), both):
            its = measure(starter)
            yield (count, starter, f"{its:.1f}", f"{alone:.1f}", f"{ours:.1f}",
                   at_least(ours, max(its, alone) - 2))


def chosen(name: str, bench: Bench) -> Lines:
    def measure(model: Path | str) -> float:
        return balanced([r["label"] for r in score(bench, model, test)], test)

    figures = []
    for pool, test in draws(bench, name):
        pool, test = opinions(pool)[:UNLABELLED], opinions(test)
        mistakes = [d for d, result in zip(pool, score(bench, STARTER, pool))
                    if result["label"] != d.label]
        figures.append([measure(STARTER)] + [
            measure(bench.learn(bench.input(lessons),
                                model=bench.empty_model("--from", STARTER)))
            for lessons in (mistakes[:10], mistakes[:50],
                            only("positive", pool)[:20],
                            only("negative", pool)[:20])])
    yield [f"{value:.1f}" for value in means_of(figures)]


def cost(name: str, bench: Bench) -> Lines:
    pool, _ = next(draws(bench, name))
    lessons = bench.input(first_lessons(pool, 300, 8))
    rows = bench.input(pool[-UNLABELLED:])
    plain, guessing = (
        min(timed(bench, bench.program, "learn", "-m", bench.learn(lessons),
                  *words, rows)[0].cpu
            for _ in range(bench.options.runs))
        for words in (["--again"], ["--unlabelled"]))
    yield f"{plain:.3f}", f"{guessing:.3f}", at_most(guessing / plain, 5)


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
         Table("Short opinions with negation or emoji.",
               ("Model", "Texts", "Right, %", "Target"), {"phrases": phrases}),
         Table("The starter and unlabelled rows: balanced accuracy, in %.",
               ("Before", "After", "Target"),
               {f"adapted-{name}": partial(adapted, name, goal)
                for name, goal in (
                    ("airline_tweets", 87), ("tweet_sentiment", 82),
                    ("imdb", 81), ("rt_polarity", 0))}),
         Table("With neutral: macro F1, in %.",
               ("Set", "VADER", "Starter", "With guesses", "Target", "Aim"),
               {"three-labels": three_labels}),
         Table("With lessons of three labels: accuracy, in %.",
               ("Lessons", "Starter", "It alone", "They alone", "Both",
                "Target"),
               {f"lessons-{name}": partial(own_lessons, name)
                for name in WITH_NEUTRAL}),
         Table("With chosen lessons: balanced accuracy, in %.",
               ("None", "10 mistakes", "50 mistakes", "20 positive",
                "20 negative"),
               {f"chosen-{name}": partial(chosen, name)
                for name in ("airline_tweets", "tweet_sentiment", "imdb",
                             "rt_polarity")}),
         Table("Few lessons and unlabelled rows, in %.",
               ("Set", "Accuracy", "With guesses", "Calibration error",
                "With guesses", "Target", "Calibration"),
               {"unlabelled-60": partial(unlabelled, 60, 2, 0.80),
                "unlabelled-300": partial(unlabelled, 300, 8, 0.88)}),
         Table("CPU seconds to learn the same rows.",
               ("With labels", "Without", "Target"),
               {f"cost-{name}": partial(cost, name)
                for name in ("airline_tweets", "banking77", "imdb")}))
