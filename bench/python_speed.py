#!/usr/bin/python3
"""Times the Python package beside other libraries, on texts in memory.

docs/python.md gives the method. It needs -DTAMIS_BUILD_PYTHON=ON.
"""

import argparse
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import fasttext
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from common import (BUILD, Bench, Document, Lines, Table, at_least, check,
                    main, share_right)

TEXTS = 50_000
Predict = Callable[[list[str]], Any]


def texts(documents: Sequence[Document]) -> list[str]:
    return [d.content.decode() for d in documents]


def fit(estimator: Any, train: Sequence[Document]) -> Predict:
    estimator.fit(texts(train), [d.label for d in train])
    return lambda batch: estimator.predict(batch)


def fit_fasttext(bench: Bench, train: Sequence[Document]) -> Any:
    lines = bench.write(f"__label__{d.label} ".encode() + d.content.lower()
                        for d in train)
    return fasttext.train_supervised(str(lines), wordNgrams=2, epoch=25,
                                     lr=0.5, dim=10, thread=1, verbose=0)


def rate(bench: Bench, predict: Predict, batch: list[str]) -> float:
    """Texts per CPU second, on all threads together."""
    def seconds() -> float:
        start = time.process_time()
        predict(batch)
        return time.process_time() - start

    return len(batch) / min(seconds() for _ in range(bench.options.runs))


def compare(name: str, bench: Bench) -> Lines:
    sys.path.insert(0, str(BUILD / "python"))
    from tamis import TamisClassifier
    train, test = bench.read(name, "train"), bench.read(name, "test")
    batch = (texts(test) * (TEXTS // len(test) + 1))[:TEXTS]
    ours = fit(TamisClassifier(), train)
    hashing = fit(make_pipeline(
        HashingVectorizer(ngram_range=(1, 2), n_features=2**18,
                          alternate_sign=False, norm=None),
        MultinomialNB()), train)
    fast = fit_fasttext(bench, train)
    lowered = [text.lower() for text in batch]
    answers = (ours(batch), hashing(batch),
               [best[0].removeprefix("__label__")
                for best in fast.predict(lowered)[0]])
    accuracies = [share_right(labels[:len(test)], test) for labels in answers]
    check(min(accuracies) > 0.5, f"the accuracies are {accuracies}")
    rates = (rate(bench, ours, batch), rate(bench, hashing, batch),
             rate(bench, fast.predict, lowered))
    yield (*(f"{round(speed, -3):,.0f} ({100 * right:.1f}%)"
             for speed, right in zip(rates, accuracies)),
           *(f"{rates[0] / theirs:.1f} {at_least(rates[0] / theirs, target)}"
             for theirs, target in zip(rates[1:], (5, 2))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    main(parser, Table(
        "Texts predicted per CPU second, and accuracy.",
        ("Tamis", "scikit-learn", "fastText", "To scikit-learn",
         "To fastText"),
        {name: partial(compare, name) for name in (
            "sms_spam", "airline_tweets", "rt_polarity", "banking77")}))
