"""Runs a peer that is a Python library, and prints what the work alone cost.

Usage: in_python.py vw OPTION...
       in_python.py learn CLASS INPUT MODEL
       in_python.py score CLASS INPUT MODEL OUTPUT

CLASS is one of sklearn.naive_bayes. The interpreter's start and the imports
are left out, since a program that embeds the library pays for them once.
"""

import csv
import json
import pickle
import sys
import time
from collections.abc import Callable
from pathlib import Path


def vowpal_wabbit(*options: str) -> Callable[[], object]:
    from vowpalwabbit import Workspace
    return lambda: Workspace(arg_list=["--quiet", *options]).finish()


def scikit_learn(verb: str, name: str, *paths: str) -> Callable[[], object]:
    import numpy
    from sklearn import naive_bayes, pipeline, preprocessing
    from sklearn.feature_extraction.text import HashingVectorizer
    source, model, *output = map(Path, paths)
    tabular = source.suffix == ".csv"

    def read() -> tuple[list[str], list[object]]:
        """Both kinds of input have the label first."""
        with source.open(newline="\n") as file:
            rows = (list(csv.reader(file))[1:] if tabular
                    else [line.split("\t", 1) for line in file])
        return ([row[0] for row in rows],
                [row[1:] if tabular else row[1] for row in rows])

    def learn() -> None:
        if name == "GaussianNB":
            encoder = preprocessing.FunctionTransformer(
                numpy.asarray, kw_args={"dtype": float})
        elif name == "CategoricalNB":
            encoder = preprocessing.OrdinalEncoder()
        else:
            encoder = HashingVectorizer(ngram_range=(1, 2), n_features=2**18,
                                        alternate_sign=False, norm=None)
        labels, documents = read()
        steps = pipeline.make_pipeline(encoder, getattr(naive_bayes, name)())
        model.write_bytes(pickle.dumps(steps.fit(documents, labels)))

    def score() -> None:
        labels = pickle.loads(model.read_bytes()).predict(read()[1])
        output[0].write_text("\n".join(labels))

    return learn if verb == "learn" else score


def peak_memory() -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0])


if __name__ == "__main__":
    work = (vowpal_wabbit(*sys.argv[2:]) if sys.argv[1] == "vw"
            else scikit_learn(*sys.argv[1:]))
    memory, cpu, wall = peak_memory(), time.process_time(), time.monotonic()
    work()
    print(json.dumps([time.process_time() - cpu, time.monotonic() - wall,
                      peak_memory() - memory]))
