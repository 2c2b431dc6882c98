"""The accuracy of other text classifiers, for bench/accuracy.py.

All get the same lower-cased words, and pairs of them.
"""

import re
from collections.abc import Callable, Sequence

from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from common import PEERS, Bench, Document, Skipped, find, run, share_right
from timing import HERE

Documents = Sequence[Document]
Peer = Callable[[Bench, Documents, Documents], list[str]]

# Each Chinese character is a word.
WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")


def words(document: Document) -> str:
    return " ".join(WORD.findall(document.content.decode().lower()))


def scikit_learn(vectorizer: Callable[..., object],
                 classifier: Callable[[], object], **options: bool) -> Peer:
    def labels(_: Bench, train: Documents, test: Documents) -> list[str]:
        steps = make_pipeline(
            vectorizer(token_pattern=r"\S+", ngram_range=(1, 2), **options),
            classifier())
        steps.fit(list(map(words, train)), [d.label for d in train])
        return list(steps.predict(list(map(words, test))))

    return labels


def fasttext(bench: Bench, train: Documents, test: Documents) -> list[str]:
    model = bench.path()
    run(find("fasttext"), "supervised", "-output", model, "-wordNgrams", 2,
        "-epoch", 25, "-lr", 0.5, "-dim", 30, "-thread", 1, "-input",
        bench.write(f"__label__{d.label} {words(d)}".encode() for d in train))
    output = run(find("fasttext"), "predict", f"{model}.bin",
                 bench.write(words(d).encode() for d in test))
    model.with_suffix(".bin").unlink()
    return output.replace("__label__", "").split()


def vowpal_wabbit(bench: Bench, train: Documents,
                  test: Documents) -> list[str]:
    python = PEERS / "conda/bin/python"
    if not python.exists():
        raise Skipped("vowpalwabbit is missing")
    labels = sorted({d.label for d in train})
    first, second = (
        bench.write(f"{labels.index(d.label) + 1} | {words(d)}".encode()
                    for d in part) for part in (train, test))
    model, output = bench.path(), bench.path()
    vw = python, HERE / "in_python.py", "vw"
    run(*vw, "-d", first, "-f", model, "-b", 24, "--oaa", len(labels),
        "--ngram", 2, "--loss_function", "logistic")
    run(*vw, "-d", second, "-i", model, "-t", "-p", output)
    return [labels[int(number) - 1] for number in output.read_text().split()]


ALL: dict[str, Peer] = {
    "MultinomialNB": scikit_learn(CountVectorizer, MultinomialNB),
    "TF-IDF SVM": scikit_learn(TfidfVectorizer, LinearSVC, sublinear_tf=True),
    "fastText": fasttext,
    "Vowpal Wabbit": vowpal_wabbit,
}


def accuracies(bench: Bench, name: str) -> dict[str, float]:
    """In percent, on the test part of a corpus."""
    train, test = bench.read(name, "train"), bench.read(name, "test")
    return {peer: 100 * share_right(labels(bench, train, test), test)
            for peer, labels in ALL.items()}
