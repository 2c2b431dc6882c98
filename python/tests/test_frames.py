"""Text with columns beside it, the frames that hold them, and their index."""

import io
import pickle

import numpy
import pandas
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import cross_val_score

import samples
from tamis import Model, TamisClassifier

COMPLAINTS = ["cannot log in 0 times", "export fails 1 times", "page is slow"]
# Only the plan tells the label, and it looks like a word of the text.
TICKETS = pandas.DataFrame(
    {"plan": i % 2, "body": f"{COMPLAINTS[i % 3]} since day {i // 6}",
     "channel": [None, "web", "mail", "web", "app"][i % 5],
     "label": ["standard", "priority"][i % 2]} for i in range(120))
X, Y = TICKETS.drop(columns="label"), TICKETS.label


class ArrowLikeColumn:
    """As much of an Arrow array as is needed, for where there is none."""

    def __init__(self, values):
        self.values = values

    def __iter__(self):
        raise AssertionError("it would give Arrow's scalars")

    def __array__(self, dtype=None, copy=None):
        return numpy.array(self.values, dtype)

    def to_pylist(self):
        return self.values


class PolarsLikeColumn(ArrowLikeColumn):
    def to_list(self):
        return self.values


class PolarsLikeFrame:
    column = PolarsLikeColumn

    def __init__(self, data):
        self.data = data

    @property
    def columns(self):
        return list(self.data)

    def __getitem__(self, name):
        return self.column(self.data[name])

    def __len__(self):
        return len(next(iter(self.data.values())))


class ArrowLikeTable(PolarsLikeFrame):
    column = ArrowLikeColumn
    column_names = PolarsLikeFrame.columns
    columns = None  # Arrow has the arrays here.


def library(name):
    return pytest.importorskip(
        name, reason=f"Debian has no {name}; tools/check-wheels tests it")


@pytest.fixture(params=[
    pandas.DataFrame, PolarsLikeFrame, ArrowLikeTable,
    lambda data: pandas.DataFrame(data).convert_dtypes(),
    lambda data: pandas.DataFrame(data).astype("category"),
    lambda data: library("polars").DataFrame(data),
    lambda data: library("pyarrow").table(data),
    lambda data: library("pyarrow").record_batch(data)])
def frame_of(request):
    return lambda frame: request.param(
        frame.astype(object).where(frame.notna(), None).to_dict("list"))


def test_every_frame_gives_the_same_model(frame_of):
    frame, whole = frame_of(X), frame_of(TICKETS)
    expected = TamisClassifier().fit(X, Y).predict_proba(X)
    classifier = TamisClassifier().fit(frame, whole["label"])
    assert_array_equal(classifier.predict_proba(whole), expected)
    assert classifier.score(frame, whole["label"]) == 1
    assert_array_equal(
        TamisClassifier().fit(frame_of(X[["body"]]), whole["label"],
                              whole["plan"]).predict_proba(whole["body"]),
        TamisClassifier().fit(X.body, Y, X.plan).predict_proba(X.body))

    model = Model.create()
    model.learn(frame, whole["label"])
    assert model.score(frame) == classifier.model_.score(X)
    indicators = frame_of(pandas.DataFrame({"b": X.plan, "a": 1 - X.plan}))
    classifier = TamisClassifier(multi_label=True).fit(frame, indicators)
    assert_array_equal(classifier.predict(frame)[:, 0], X.plan)


def test_columns_of_lists_and_lazy_frames():
    polars, pyarrow = library("polars"), library("pyarrow")
    for column in (polars.Series, pyarrow.array):
        assert Model.create(multi_label=True).learn(
            column(["x", "y", "z", None]),
            column([["a", "b"], [], None, ["a"]])
        ) == {"": {"learned": 2}, "a": {"learned": 1, "blank": 1},
              "b": {"learned": 1}}
    model = Model("builtin:sentiment")
    assert polars.DataFrame(model.score(["lovely"]))["label"][0] == "positive"
    with pytest.raises(TypeError, match="collect"):
        model.score(polars.LazyFrame({"text": ["x"]}))


def test_columns_are_kept_apart_from_words_as_the_program_does(tamis):
    assert cross_val_score(TamisClassifier(), X, Y, cv=3).min() == 1
    rows = tamis.write("rows.csv", TICKETS.to_csv(index=False))
    tamis("learn", "-m", "model", "--text-column", "body", "--feature-column",
          "plan", "--feature-column", "channel", rows)
    expected = [r["probabilities"] for r in tamis.score(rows)]
    model = Model.create()
    model.learn(TICKETS, TICKETS.label)  # The labels are no feature.
    for each in (model, Model("model"), pickle.loads(pickle.dumps(model))):
        for form in (TICKETS.iloc[:, ::-1], X.to_dict("records")):
            assert [r.probabilities for r in each.score(form)] == expected
    model.export("export")
    assert [r["probabilities"] for r in tamis.score(rows, model="export")
            ] == expected

    for row in (X.iloc[1], X.iloc[[1]], X.iloc[1].to_dict()):
        explanation = model.explain(row)
        assert explanation.text == X.body[1]
        assert next(iter(explanation.contributions)).startswith("[plan]=1")
        assert "[plan]=1" in explanation._repr_html_()
    assert model.forget(X[:7]).totals == {"forgotten": 7}


def layout(classifier):
    options = classifier.model_.info()["options"]
    return options["text_columns"], options["feature_columns"]


def test_which_columns_are_read():
    frame = X.assign(title=[f"help me with number {i}" for i in X.index],
                     day=[f"2026-01-01 10:{i} +01" for i in X.index])
    for options, expected in (
            ({}, (["body", "title"], ["plan", "channel", "day"])),
            ({"text_column": "title"},
             (["title"], ["plan", "body", "channel", "day"])),
            ({"feature_column": "plan"}, (["body", "title"], ["plan"])),
            ({"text_column": "body", "feature_column": []}, (["body"], []))):
        frame["body"] = X.body + frame.index.map(str)
        classifier = TamisClassifier(**options).fit(frame, Y)
        assert layout(classifier) == expected
        assert layout(classifier.partial_fit(frame.assign(x=1), Y)) == expected
    assert layout(TamisClassifier(source="builtin:sentiment").fit(
        X, X.plan.map({0: "negative", 1: "positive"}).to_numpy())) == (
        ["body"], ["plan", "channel"])


def test_a_column_that_is_lacking_is_named():
    classifier = TamisClassifier().fit(X, Y)
    model = classifier.model_
    for message, call in (
            ("'plan'", lambda: classifier.predict(X.drop(columns="plan"))),
            ("'plan'", lambda: classifier.predict(X.body)),
            ("'body'", lambda: model.score(X.rename(columns={"body": "b"}))),
            ("'body'", lambda: model.score({"plan": 1})),
            ("'nope'", lambda: TamisClassifier(text_column="nope").fit(X, Y)),
            ("'text'", lambda: Model("builtin:sentiment").score(X)),
            ("same name", lambda: model.score(X[["body", "plan", "plan"]])),
            ("table kind", lambda: TamisClassifier().fit(
                X[["plan"]].assign(n=1), Y)),
            ("no columns", lambda: TamisClassifier(profile="mail").fit(X, Y))):
        with pytest.raises(ValueError, match=message):
            call()
    fresh = Model.create()
    with pytest.raises(ValueError, match="weight"):
        fresh.learn(X, Y, sample_weight=-1)
    assert fresh.info()["options"]["feature_columns"] == []


def test_results_keep_the_index():
    reviews = pandas.read_csv(io.StringIO(
        "text,stars\nawful,1\nlovely,5\n,3\ndreadful,1\nsuperb,5\n"))
    model = Model("builtin:sentiment")
    nested = reviews.set_index("stars", append=True, drop=False)
    for frame in (reviews, nested):
        kept = frame[frame.stars != 3].iloc[:0:-1]
        for documents in (kept, kept.text, kept[["text"]]):
            joined = kept.join(model.score(documents).to_frame())
            assert dict(zip(joined.text, joined.label)) == {
                "superb": "positive", "dreadful": "negative",
                "lovely": "positive"}
    assert model.score(["a", "b"]).to_frame().index.tolist() == [0, 1]
    assert model.score(reviews[:0]).to_frame().label.tolist() == []


def test_results_keep_their_rows_when_sorted_or_cut(tamis):
    samples.learn_reviews(tamis)
    texts = pandas.Series(
        [samples.sentence(label, 200) for label in ("pos", "neg", "pos")],
        index=list("abc"))
    results = Model("model").score(texts)
    whole = results.to_frame()
    assert results[1:].to_frame().equals(whole[1:])
    results.sort(key=lambda result: result.label)
    for same in (results, results.copy(), pickle.loads(pickle.dumps(results))):
        assert same.positions == [1, 0, 2]
        assert same.to_frame().equals(whole.loc[list("bac")])
    del results[1]
    assert results[::-1].to_frame().index.tolist() == ["c", "b"]
    results += Model("model").score(texts)
    with pytest.raises(ValueError, match="from another call"):
        results.to_frame()


def test_suggest_picks_what_the_program_does(tamis):
    samples.learn_reviews(tamis)
    texts = [samples.sentence("pos", i)[:i % 40] + samples.sentence("neg", i)
             for i in range(200, 400)]
    frame = pandas.DataFrame({"text": [None, *texts, *texts]},
                             index=range(1000, 1401))
    printed = tamis("suggest", "-m", "model", "--top", "20", "--output", "csv",
                    "--keep-columns",
                    tamis.write("new.csv", frame.to_csv(index_label="id")))
    model = Model("model")
    picks = model.suggest(frame, top=20)
    chosen = frame.iloc[picks.positions]
    assert chosen.index.tolist() == pandas.read_csv(
        io.StringIO(printed.out)).id.tolist()
    assert picks.to_frame().equals(model.score(chosen).to_frame())
    model.learn(chosen, "neg")
    assert not set(chosen.text) & set(
        frame.text.iloc[model.suggest(frame, top=500).positions])
    with pytest.raises(ValueError, match="at least 1"):
        model.suggest(frame, top=0)
    with pytest.raises(ValueError, match="document 1: .* UTF-8"):
        TamisClassifier().fit(X.body, Y).suggest(["x", b"\xff"])

    classifier = TamisClassifier().fit(X[:100], Y[:100])
    assert set(classifier.suggest(X).positions) == set(range(100, 120))


def test_a_column_named_label_is_no_feature():
    fitted = TamisClassifier().fit(TICKETS, Y.to_numpy())
    assert layout(fitted) == layout(TamisClassifier().fit(X, Y))
