"""Weights of rows and of classes, and rows that are left out."""

import numpy
import pandas
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.class_weight import compute_sample_weight

from tamis import Model, TamisClassifier

CHANCE = numpy.random.default_rng(1)
Y = CHANCE.choice(3, 300, p=[0.6, 0.3, 0.1])
X = numpy.array([" ".join(f"w{n:.0f}" for n in CHANCE.normal(20 + y, 3, 6))
                 for y in Y])
NEW = [text + " w20" for text in X[:60]]
WHOLE = CHANCE.integers(0, 4, len(Y))
FRACTIONS = CHANCE.uniform(0.05, 3, len(Y))


def assert_same_odds(scores, expected):
    assert_allclose(scores - scores[:, :1], expected - expected[:, :1],
                    atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("options", [
    {}, {"multi_label": True}, {"kind": "multinomial"}, {"kind": "bernoulli"},
    {"kind": "complement"}])
def test_weight_n_is_n_copies(options):
    weighted = TamisClassifier(**options).fit(X, Y, sample_weight=WHOLE)
    copied = TamisClassifier(**options).fit(X.repeat(WHOLE), Y.repeat(WHOLE))
    assert_allclose(weighted.decision_function(NEW),
                    copied.decision_function(NEW), atol=1e-6)
    if "kind" not in options:  # The others are calibrated lesson by lesson.
        assert_allclose(weighted.predict_proba(NEW), copied.predict_proba(NEW),
                        atol=1e-6)


@pytest.mark.parametrize("kind, theirs", [
    ("multinomial", naive_bayes.MultinomialNB),
    ("bernoulli", naive_bayes.BernoulliNB),
    ("complement", naive_bayes.ComplementNB)])
def test_the_textbook_kinds_match_scikit_learn(kind, theirs):
    words = CountVectorizer()
    expected = theirs(alpha=0.5).fit(words.fit_transform(X), Y, FRACTIONS)
    ours = TamisClassifier(kind=kind, ngrams=1, alpha=0.5).fit(X, Y, FRACTIONS)
    assert_same_odds(ours.decision_function(NEW),
                     expected.predict_log_proba(words.transform(NEW)))


def test_tables_match_scikit_learn():
    chance = numpy.random.default_rng(2)
    numbers = chance.normal(Y[:, None], [1, 2], (len(Y), 2))
    ours = TamisClassifier(kind="table").fit(numbers, Y, FRACTIONS)
    theirs = naive_bayes.GaussianNB().fit(numbers, Y, FRACTIONS)
    assert_same_odds(ours.decision_function(numbers),
                     theirs.predict_log_proba(numbers))

    frame = pandas.DataFrame({name: chance.binomial(3, 0.3 + Y / 5)
                              for name in "ab"})
    ours = TamisClassifier(kind="table", categorical=["a", "b"], alpha=1)
    theirs = naive_bayes.CategoricalNB().fit(frame, Y, FRACTIONS)
    assert_same_odds(ours.fit(frame, Y, FRACTIONS).decision_function(frame),
                     theirs.predict_log_proba(frame))


@pytest.mark.parametrize("class_weight", ["balanced", {0: 0.5, 1: 1, 2: 7}])
def test_class_weights_are_weights_of_rows(class_weight):
    expected = TamisClassifier().fit(
        X, Y, compute_sample_weight(class_weight, Y)).predict_proba(NEW)
    assert expected[:, 2].mean() > 1.2 * (
        TamisClassifier().fit(X, Y).predict_proba(NEW)[:, 2].mean())
    classifier = TamisClassifier(class_weight=class_weight).fit(X, Y)
    assert_allclose(classifier.predict_proba(NEW), expected)

    # Rows that are left out have no say in the balance.
    model = Model.create(map_label={9: None})
    model.learn([*X, "", "w1", "w2"], [*Y, 2, 9, 2], class_weight=class_weight,
                sample_weight=[1] * (len(Y) + 2) + [0])
    assert_allclose([list(r.probabilities.values()) for r in model.score(NEW)],
                    expected)


def test_undo_takes_the_weight_back():
    model = Model.create(kind="multinomial")
    model.learn(X, Y, sample_weight=pandas.Series(FRACTIONS))
    before = model.explain(NEW[0]).score
    model.learn(X[1:9], 0, sample_weight=12.5, batch="heavy")
    assert model.explain(NEW[0]).score != pytest.approx(before)
    model.undo(batch="heavy")
    assert model.explain(NEW[0]).score == pytest.approx(before)


@pytest.mark.parametrize("options, weights, message", [
    ({}, [1, -1], "document 1: the weight -1"),
    ({}, [1, numpy.nan], "document 1: the weight nan"),
    ({}, [1, None], "must be a number"), ({}, [1], "1 weights for 2"),
    ({}, [0, 0], "nothing to learn"),
    ({"class_weight": {"A": 2, "c": 1}}, None, "'c', which is no label"),
    ({"class_weight": "even"}, None, "balanced"),
    ({"class_weight": "balanced", "multi_label": True}, None, "threshold")])
def test_bad_weights(options, weights, message):
    with pytest.raises(ValueError, match=message):
        TamisClassifier(**options).fit(["x", "y"], ["a", "b"], weights)


def test_blank_texts_are_left_out_and_counted():
    blanks = ["", " \n", None, numpy.nan, pandas.NA]
    texts, labels = pandas.Series([*blanks, *X]), [2] * 5 + Y.tolist()
    classifier = TamisClassifier().fit(texts, labels)
    assert classifier.n_blank_ == 5
    assert_array_equal(classifier.predict_proba(NEW),
                       TamisClassifier().fit(X, Y).predict_proba(NEW))
    assert classifier.partial_fit(blanks, [0] * 5).n_blank_ == 10
    assert classifier.fit(X, Y).n_blank_ == 0

    model = Model.create()
    assert model.learn(texts, labels).totals == {"learned": 300, "blank": 5}
    assert {(r.status, r.rule) for r in model.score(blanks)} == {
        ("unsure", "priors")}
