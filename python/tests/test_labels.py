"""Several labels, cut-offs and maps of labels."""

import pickle
import random

import numpy
import pandas
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn.metrics import accuracy_score, precision_score, recall_score
from sklearn.model_selection import cross_val_predict, cross_val_score

import samples
from tamis import Model, TamisClassifier

TOPICS = ["price", "food", "staff"]  # Not in alphabetical order.


def reviews(count, seed):
    """Texts on any number of topics, and a frame of their indicators."""
    chance = random.Random(seed)
    lists = [[topic for topic in TOPICS if chance.random() < 0.4]
             for _ in range(count)]
    texts = [" ".join([f"{topic}{chance.randrange(5)}" for topic in topics * 2]
                      + [f"w{chance.randrange(50)}" for _ in range(3)])
             for topics in lists]
    return texts, lists, pandas.DataFrame(
        {topic: [int(topic in one) for one in lists] for topic in TOPICS})


X, LISTS, FRAME = reviews(400, seed=1)
NEW, NEW_LISTS, NEW_FRAME = reviews(100, seed=2)


@pytest.mark.parametrize("y, classes", [
    (FRAME, TOPICS), (FRAME.astype(bool), TOPICS),
    (FRAME.replace(0, numpy.nan), TOPICS), (FRAME.convert_dtypes(), TOPICS),
    (FRAME.to_numpy(), [0, 1, 2]), (FRAME.to_numpy().tolist(), [0, 1, 2]),
    (csr_matrix(FRAME.to_numpy()), [0, 1, 2]),
    ([[TOPICS.index(topic) for topic in one] for one in LISTS], [0, 1, 2]),
    (LISTS, sorted(TOPICS)), (pandas.Series(map(set, LISTS)), sorted(TOPICS)),
    ([", ".join(one) or None for one in LISTS], sorted(TOPICS)),
    (pandas.DataFrame({"labels": map(str, LISTS)}), sorted(TOPICS))])
def test_every_form_of_several_labels(y, classes):
    classifier = TamisClassifier(multi_label=True).fit(X, y)
    assert classifier.classes_.tolist() == classes
    truth = NEW_FRAME[TOPICS if classes[0] == 0 else classes]
    assert accuracy_score(truth, classifier.predict(NEW)) > 0.95
    assert classifier.score(X, y) > 0.95
    assert classifier.model_.info()["documents"] == len(X)


def test_several_labels_in_scikit_learn():
    classifier = TamisClassifier(multi_label=True)
    for scoring in (None, "f1_macro", "roc_auc"):
        assert cross_val_score(classifier, X, FRAME, cv=2, scoring=scoring,
                               error_score="raise").min() > 0.9
    assert cross_val_predict(classifier, X, FRAME.to_numpy(), cv=2,
                             method="predict_proba").shape == FRAME.shape
    classifier.fit(X, FRAME)
    probabilities = classifier.predict_proba(NEW)
    assert_allclose(1 / (1 + numpy.exp(-classifier.decision_function(NEW))),
                    probabilities)
    cutoffs = [classifier.cutoffs_[topic]["threshold"] for topic in TOPICS]
    predicted = classifier.predict(NEW)
    assert_array_equal(predicted, probabilities >= cutoffs)
    wrong = NEW_FRAME.assign(food=[1, 0] * 50)
    assert classifier.score(NEW, wrong, range(100)) == pytest.approx(
        accuracy_score(wrong, predicted, sample_weight=range(100)))
    twin = pickle.loads(pickle.dumps(classifier))
    assert_array_equal(twin.predict(NEW), predicted)
    twin.partial_fit(["noisy room"], [["din", "staff"]])
    assert twin.classes_.tolist() == [*TOPICS, "din"]


def test_several_labels_are_the_programs(tamis):
    rows = pandas.DataFrame({"text": X, "label": map(",".join, LISTS)})
    tamis("learn", "-m", "model", "--multi-label",
          tamis.write("rows.csv", rows.to_csv(index=False)))
    model = Model.create(multi_label=True)
    assert model.learn(X, FRAME).totals == {"learned": len(X)}
    expected = tamis.score("-", stdin="\n".join(NEW))
    results = model.score(NEW)
    assert [(r.labels, r.probabilities) for r in results] == [
        (r["labels"], r["probabilities"]) for r in expected]
    assert results.to_frame().labels.map(len).max() == 3

    text = "price1 price2 food1 food2"
    explanation = model.explain(text)
    assert explanation.result == model.score(text)
    assert sorted(explanation.result.labels) == ["food", "price"]
    verdict = explanation._repr_html_().split("</b>")[0]
    assert "food" in verdict and "price" in verdict and "staff" not in verdict
    assert "no label" in model.explain("w1 w2 w3")._repr_html_()

    before = model.info()["lessons"]
    outcomes = model.learn("loud", ["din", "staff"], batch="late")
    assert outcomes == {"din": {"learned": 1}, "staff": {"learned": 1}}
    assert outcomes.totals == {"learned": 1}
    assert model.learn("so so", [], batch="late") == {"": {"learned": 1}}
    assert model.undo(batch="late").totals == {"forgotten": 2}
    assert model.forget(X[0]).totals == {"forgotten": 1}
    model.learn(X[0], LISTS[0])
    assert model.info()["lessons"] == before


@pytest.mark.parametrize("y", [
    LISTS, pandas.Series(LISTS), FRAME, FRAME.to_numpy(),
    csr_matrix(FRAME.to_numpy()), list(map(str, LISTS)),
    ["|".join(one) or "none" for one in LISTS]])
def test_several_labels_need_the_option(y):
    for learn in (TamisClassifier().fit, Model.create().learn):
        with pytest.raises(ValueError, match="multi_label=True") as error:
            learn(X, y)
        assert "--" not in str(error.value)


def test_a_label_that_only_looks_like_a_list():
    texts, labels = ["x", "y", "z"], ["a", "b", "a,b"]
    assert len(TamisClassifier(multi_label=False).fit(texts, labels)
               .classes_) == 3
    model = Model.create()
    model.learn(texts, labels, single_label=True)
    assert model.learn(texts, labels).totals == {"learned": 3}


@pytest.mark.parametrize("y, message", [
    (pandas.DataFrame({"a": [0, 1], "id": [1, 2]}), "'id' has 2, not 0 or 1"),
    ([["a", None], ["b"]], "a label of document 0 is missing"),
    ([["a"], [["b", "c"]]], "document 1 is not a single value"),
    ([["a"]], "1 labels for 2"), ([[], []], "no labels")])
def test_bad_lists_of_labels(y, message):
    with pytest.raises(ValueError, match=message):
        TamisClassifier(multi_label=True).fit(["x", "y"], y)


def noisy(count, seed):
    """Texts whose words only lean towards their labels, 0 and 1."""
    chance = numpy.random.default_rng(seed)
    labels = (chance.random(count) < 0.4).astype(int)
    return [" ".join(f"w{n:.0f}" for n in chance.normal(50 + 6 * y, 8, 8))
            for y in labels], labels


def test_a_threshold_decides_and_a_precision_is_met():
    train, (texts, truth) = noisy(3000, seed=1), noisy(8000, seed=2)
    classifier = TamisClassifier(threshold={1: 0.2}).fit(*train)
    assert_array_equal(classifier.predict(texts),
                       classifier.predict_proba(texts)[:, 1] >= 0.2)
    results = classifier.model_.score(texts)
    assert {r.rule for r in results if r.probability < 0.5} == {"cut-off"}

    classifier = TamisClassifier(precision={1: 0.85}).fit(*train)
    predicted, expected = classifier.predict(texts), classifier.cutoffs_[1]
    assert precision_score(truth, predicted) == pytest.approx(0.85, abs=0.04)
    assert expected["precision"] == pytest.approx(0.85, abs=0.04)
    assert expected["recall"] == pytest.approx(recall_score(truth, predicted),
                                               abs=0.06)
    with pytest.raises(ValueError, match="'one', which is no class"):
        TamisClassifier(precision={"one": 0.85}).fit(["x", "y"], [0, 1])
    model = classifier.model_
    assert model.info()["cutoffs"] == {"1": expected}
    model.configure(threshold={1: "learned"})
    assert model.info()["cutoffs"] == {}


def test_stars_become_classes():
    stars = [1, 2, 3, 4, 5] * 20
    texts = [samples.sentence("neg" if star < 3 else "pos", number)
             for number, star in enumerate(stars)]
    for low, high in (("bad", "good"), (0, 1), (5, 1)):
        mapping = {(1, 2): low, 3: None, (4, 5): high}
        classifier = TamisClassifier(map_label=mapping)
        classifier.fit(texts, numpy.array(stars, float))
        assert classifier.classes_.tolist() == sorted([low, high])
        assert classifier.predict(texts[:5:4]).tolist() == [low, high]
        assert classifier.score(texts, stars) == 1
        assert classifier.score(texts[:4], [1, 5, 3, 4]) == 2 / 3

    renamed = Model.create(source="builtin:sentiment",
                           map_label={"positive": "good"})
    assert renamed.score("Lovely staff").label == "good"
    model = Model.create(source="builtin:sentiment",
                         map_label={0: "negative", 1: "positive", 2: None})
    assert model.learn(texts[:3], [0, 1, 2]).totals == {
        "learned": 2, "skipped": 1}
    assert model.info()["lessons"].keys() == {"negative", "positive"}
    for mapping in ({"a,b": "c"}, {"a": "b=c"}, {"a": ["b", "c"]}):
        with pytest.raises(ValueError, match="map_label"):
            model.configure(map_label=mapping)


def test_spam_is_flagged(tamis):
    samples.learn_mail(tamis)
    model = Model("model")
    messages = [samples.message(label, 500) for label in ("spam", "ham")]
    results = model.score(messages)
    assert results.to_frame().flagged.tolist() == [True, False]
    assert model.explain(messages[0]).result == results[0]
