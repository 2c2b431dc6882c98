"""TamisClassifier, as scikit-learn and its users call it."""

import copy
import os
import pickle
import threading

import numpy
import pandas
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import samples
from tamis import RetiredWarning, TamisClassifier

TOPICS = list(samples.WORDS)


def corpus(labels, numbers=range(30)):
    """Texts on as many topics as there are labels, and their labels."""
    pairs = [(samples.sentence(topic, number), label) for number in numbers
             for topic, label in zip(TOPICS, labels)]
    return [text for text, _ in pairs], [label for _, label in pairs]


X, Y = corpus(["a", "b"])
NEW = range(100, 120)


@pytest.mark.parametrize("labels", [
    ["b", "a"], [10, 2, -1], [True, False], [1.0, 0.0], ["Spam", "HAM"],
    [" padded ", "é,=", "5.0", "nan"]])
def test_labels_come_back_as_they_were_given(labels):
    classifier = TamisClassifier().fit(*corpus(labels))
    texts, truth = corpus(labels, NEW)
    assert classifier.classes_.tolist() == sorted(labels)
    predicted = classifier.predict(texts)
    assert predicted.tolist() == truth
    assert predicted.dtype == numpy.asarray(truth).dtype
    probabilities = classifier.predict_proba(texts)
    assert_allclose(probabilities.sum(axis=1), 1)
    decisions = classifier.decision_function(texts)
    if len(labels) == 2:
        assert_allclose(1 / (1 + numpy.exp(-decisions)), probabilities[:, 1])
    else:
        assert_array_equal(decisions.argmax(1), probabilities.argmax(1))


@pytest.mark.parametrize("form", [
    tuple, iter, numpy.array, lambda x: numpy.array(x, object),
    lambda x: pandas.Series(x, index=range(len(x), 0, -1)),
    lambda x: pandas.Series(x, dtype="string"),
    lambda x: pandas.DataFrame({"text": x}),
    lambda x: [text.encode() for text in x]])
def test_every_container_gives_the_same_model(form):
    expected = TamisClassifier().fit(X, Y).predict_proba(X)
    labels = pandas.Series(Y, dtype="category")
    classifier = TamisClassifier().fit(form(X), labels)
    assert_array_equal(classifier.predict_proba(form(X)), expected)


def test_the_textbook_kind_ranks_as_scikit_learn_does():
    texts, labels = corpus("abc")
    theirs = make_pipeline(CountVectorizer(token_pattern=r"\w+"),
                           MultinomialNB(alpha=0.5)).fit(texts, labels)
    ours = TamisClassifier(kind="multinomial", ngrams=1, alpha=0.5)
    new = corpus("abc", NEW)[0]
    scores = ours.fit(texts, labels).decision_function(new)
    expected = theirs.predict_log_proba(new)
    assert_allclose(scores - scores[:, :1], expected - expected[:, :1],
                    atol=1e-3)


def test_it_agrees_with_the_program_on_every_core(tamis):
    tamis("learn", "-m", "model", tamis.write("train.tsv", "".join(
        f"{label}\t{text}\n" for text, label in zip(X, Y))))
    texts = corpus("abcd", range(100, 700))[0]
    expected = tamis.score("-", stdin="\n".join(texts))
    assert_array_equal(TamisClassifier().fit(X, Y).predict_proba(texts),
                       [list(r["probabilities"].values()) for r in expected])


def test_pipelines_and_searches():
    frame = pandas.DataFrame({"id": range(len(X)), "text": X})
    pipeline = make_pipeline(
        ColumnTransformer([("text", "passthrough", ["text"])]),
        TamisClassifier())
    for scoring in ("accuracy", "roc_auc"):
        assert cross_val_score(pipeline, frame, Y, cv=3, scoring=scoring,
                               error_score="raise").min() == 1
    search = GridSearchCV(
        TamisClassifier(ngrams=1), {"bits": numpy.array([8, 32]),
                                    "alpha": [0.3, 1000]},
        cv=3, scoring="neg_log_loss", n_jobs=2, error_score="raise").fit(X, Y)
    assert len(set(search.cv_results_["mean_test_score"])) == 4
    assert search.predict(X).tolist() == Y


def test_partial_fit_takes_announced_and_new_classes():
    classifier = TamisClassifier().partial_fit(*corpus([7]), classes=[7, 3])
    assert classifier.predict_proba(X[:1]).tolist() == [[0, 1]]
    for number in range(10):
        classifier.partial_fit(*corpus([7, 3, 5], [number]))
    assert classifier.classes_.tolist() == [3, 5, 7]
    assert classifier.score(*corpus([7, 3, 5], NEW)) == 1
    assert classifier.fit(X, Y).model_.info()["lessons"] == {"a": 30, "b": 30}


def test_a_copy_is_exact_and_learns_on_its_own():
    original = TamisClassifier().fit(*corpus("ab", range(200)))
    original.partial_fit(["agenda for the lottery"], ["b"])  # Not replayed.
    expected = original.predict_proba(X)
    for twin in pickle.loads(pickle.dumps(original)), copy.deepcopy(original):
        assert_array_equal(twin.predict_proba(X), expected)
        twin.partial_fit(*corpus("abc"))
        assert twin.score(*corpus("abc", NEW)) == 1
    assert_array_equal(original.predict_proba(X), expected)
    with pytest.raises(NotFittedError):
        clone(original).predict(X)


def test_retired_lessons_are_counted():
    labels = ["a", "b"] * 1000
    texts = [f"{label} a{i} b{i} c{i}" for i, label in enumerate(labels)]
    classifier = TamisClassifier(max_memory="256K")
    assert classifier.fit(X[:2], Y[:2]).n_retired_ == 0
    told = 0
    for given, learn in (2000, classifier.fit), (4000, classifier.partial_fit):
        with pytest.warns(RetiredWarning) as caught:
            learn(texts, labels)
        told += caught[0].message.count
        kept = sum(classifier.model_.info()["lessons"].values())
        assert told == classifier.n_retired_ == given - kept > 0


class OfWordedNumbers(TamisClassifier):
    """scikit-learn runs no checks on an estimator of text, since they all feed
    it numbers. This one takes them, and reads each row as a text."""

    def _given(self, X, options):
        if hasattr(X, "toarray"):
            return super()._given(X, options)
        return super()._given([
            " ".join(f"c{column}s{step}v{int(float(value) * step // 2 + 1000)}"
                     for column, value in enumerate(row) for step in (1, 2, 4))
            for row in numpy.asarray(X)], options)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        tags.no_validation = True
        return tags

    def _more_tags(self):
        return {"X_types": ["2darray"], "no_validation": True}


@estimator_checks.parametrize_with_checks([OfWordedNumbers()])
def test_the_checks_of_scikit_learn(estimator, check):
    if "n_features" in check.func.__name__:
        pytest.skip("texts have no fixed number of columns")
    check(estimator)


@pytest.mark.parametrize("texts, labels, error, message", [
    ("one text", ["a"], ValueError, "not one str"),
    (numpy.zeros((2, 3)), ["a", "b"], ValueError, r"shape \(2, 3\)"),
    (["x", 5], ["a", "b"], TypeError, "document 1 is of the type int"),
    (["x", b"\xff"], ["a", "b"], ValueError, "document 1: .* UTF-8"),
    (["x", "y"], ["a", numpy.nan], ValueError, "label 1 is missing"),
    (["x", "y"], ["a"], ValueError, "1 labels for 2 documents"),
    (["x", "y"], ["a", "A"], ValueError, "differ only in case"),
    (["x", "y"], [0.5, 1.5], ValueError, "continuous"),
    (["x", "y"], [1, 2], ValueError, "Mix of label"),
    ([], [], ValueError, "no texts")])
def test_bad_input_is_named_and_changes_nothing(texts, labels, error, message):
    classifier = TamisClassifier().fit(X, Y)
    digest = classifier.model_.info()["digest"]
    with pytest.raises(error, match=message):
        classifier.partial_fit(texts, labels)
    assert classifier.classes_.tolist() == ["a", "b"]
    assert classifier.model_.info()["digest"] == digest


def test_mail_and_a_source():
    labels = ["ham", "spam"] * 20
    messages = [samples.message(label, i) for i, label in enumerate(labels)]
    classifier = TamisClassifier(profile="mail").fit(messages, labels)
    assert classifier.predict(map(bytes.decode, messages)).tolist() == labels
    assert classifier.model_.info()["profile"] == "mail"

    classifier = TamisClassifier(source="builtin:sentiment")
    classifier.fit(["on time", "three hours late"], ["positive", "negative"])
    assert classifier.predict(["superb", "dreadful"]).tolist() == [
        "positive", "negative"]
    with pytest.raises(ValueError, match="which y lacks"):
        classifier.fit(["on time", "three hours late"], [1, 0])


def test_a_batch_lets_other_threads_run_and_starts_its_own():
    classifier = TamisClassifier().fit(X, Y)
    texts = [" ".join(X) * 20] * 1500
    before = len(os.listdir("/proc/self/task"))
    caller = threading.Thread(target=classifier.predict, args=[texts])
    caller.start()
    most = 0
    while caller.is_alive():
        most = max(most, len(os.listdir("/proc/self/task")))
    # Only without the GIL can this thread have seen the workers.
    assert most - before >= min(len(os.sched_getaffinity(0)), 2)
