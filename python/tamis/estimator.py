"""Tamis as a scikit-learn estimator."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import (check_classification_targets,
                                      unique_labels)
from sklearn.utils.validation import check_is_fitted, column_or_1d

from tamis import _containers, _convert, _labels, _native
from tamis._documents import Given, Layout
from tamis._native import Measure
from tamis.model import Model, Place, _warn_retired
from tamis.results import Json, Results

Array = NDArray[Any]
Texts = Any  # An iterable of str, or a frame that has a column of them.
Columns = str | Sequence[str] | None


class TamisClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies raw texts. It needs no vectorizer before it.

    Parameters
    ----------
    source : str or path, optional
        "builtin:sentiment", a model or an export whose lessons and options
        every fit starts from. Its labels must be among the classes.
    profile : "text" or "mail"
        With "mail", each document is a raw message.
    multi_label : bool, optional
        Whether a text has any number of labels. False also says that a label
        like "a,b" is not a list.
    text_column, feature_column : str or list of str, optional
        The columns of a frame that make the text, and those that count beside
        it. By default the text is found, and all others count.
    class_weight : dict or "balanced", optional
        A factor for the weight of each class's rows.
    threshold, precision : dict, optional
        A class is given exactly when its probability reaches this threshold,
        or the one at which this share of such verdicts should be right.
    map_label : dict, optional
        The class to read a label, or a tuple of labels, as. None leaves those
        rows out.
    kind, alpha, ngrams, bits, patterns, priors, protect, max_memory, \
    label_separator, categorical, numeric : optional
        The options of `tamis init`. None is the default, or the source's.

    Attributes
    ----------
    classes_ : ndarray
        The labels as they were given, or as `map_label` has them. They are
        sorted, but those of an indicator matrix keep its order.
    cutoffs_ : dict
        For each class with a cut-off: its "threshold", and the "precision" and
        "recall" to expect.
    model_ : Model
        The model in memory, to explain with or to export.
    n_blank_ : int
        How many rows were left out because they had no text.
    n_retired_ : int
        How many lessons have left the model to keep it within `max_memory`.
    """

    def __init__(self, *, source: Place | None = None, profile: str = "text",
                 kind: str | None = None, alpha: float | None = None,
                 ngrams: int | None = None, bits: int | None = None,
                 patterns: Mapping[str, str] | None = None,
                 priors: str | Mapping[Any, float] | None = None,
                 protect: Mapping[Any, float] | None = None,
                 max_memory: int | str | None = None,
                 multi_label: bool | None = None,
                 label_separator: str | None = None,
                 text_column: Columns = None, feature_column: Columns = None,
                 categorical: Columns = None, numeric: Columns = None,
                 class_weight: Mapping[Any, float] | str | None = None,
                 threshold: Mapping[Any, float] | float | None = None,
                 precision: Mapping[Any, float] | None = None,
                 map_label: Mapping[Any, Any] | None = None) -> None:
        self.source = source
        self.profile = profile
        self.kind = kind
        self.alpha = alpha
        self.ngrams = ngrams
        self.bits = bits
        self.patterns = patterns
        self.priors = priors
        self.protect = protect
        self.max_memory = max_memory
        self.multi_label = multi_label
        self.label_separator = label_separator
        self.text_column = text_column
        self.feature_column = feature_column
        self.categorical = categorical
        self.numeric = numeric
        self.class_weight = class_weight
        self.threshold = threshold
        self.precision = precision
        self.map_label = map_label

    def fit(self, X: Texts, y: Any, sample_weight: ArrayLike | None = None, *,
            unlabelled: Texts | None = None) -> "TamisClassifier":
        """Learns the texts afresh. Their order does not matter, and weight n
        is n copies. It also learns from `unlabelled`, more texts like `X`."""
        return self._learn(None, X, y, None, sample_weight, whole=True,
                           unlabelled=unlabelled)

    def partial_fit(self, X: Texts, y: Any, classes: ArrayLike | None = None,
                    sample_weight: ArrayLike | None = None
                    ) -> "TamisClassifier":
        """Learns more texts. A new label may appear at any time."""
        if self.class_weight == "balanced":
            raise ValueError("class_weight 'balanced' is not supported for "
                             "partial_fit, which sees only some of the rows; "
                             "give a dict, or priors='uniform'")
        return self._learn(vars(self).get("model_"), X, y, classes,
                           sample_weight, whole=False)

    def predict(self, X: Texts) -> Array:
        """The class of each text. With several labels, an indicator matrix
        with a column for each of `classes_`."""
        options = self._options()
        documents = self._given(X, options).read(self.profile)
        if options.multi_label:
            return self._tabulate(documents, Measure.GIVEN, 0).astype(int)
        best = self._tabulate(documents, Measure.BEST, 0)[:, 0].astype(int)
        return numpy.asarray(self.classes_[best])

    def predict_proba(self, X: Texts) -> Array:
        """Calibrated probabilities, with a column for each of `classes_`."""
        return self._tabulate(self._to_score(X), Measure.PROBABILITY, 0)

    def decision_function(self, X: Texts) -> Array:
        """The log odds of the second of two classes, or a score for each of
        more. They still rank texts whose probabilities round to 1. With
        several labels, the log odds of each."""
        documents = self._to_score(X)
        if self._options().multi_label:
            return self._tabulate(documents, Measure.LOG_ODDS, -numpy.inf)
        if len(self.classes_) == 2:
            odds = self._tabulate(documents, Measure.LOG_ODDS, -numpy.inf)
            return odds[:, 1]
        return self._tabulate(documents, Measure.SCORE, -numpy.inf)

    def score(self, X: Texts, y: Any,
              sample_weight: ArrayLike | None = None) -> float:
        """The share of texts that get exactly their labels. It reads `y` as
        `fit` does, through `map_label`."""
        options = self._options()
        labels = self._labels_of(y, options)
        lists = labels.lists or [[name] for name in labels.names]
        keys = _labels.keys((name for row in lists for name in row), options)
        if not options.multi_label and all(
                options.mapped(name) == name for name in keys):
            return float(super().score(X, y, sample_weight=sample_weight))
        predicted = self.predict(X)
        labels.check_size(len(predicted))
        if not options.multi_label:
            predicted = predicted[:, None] == self.classes_
        classes = numpy.array(list(map(_native.label_key, self._spellings)))
        truths = [{keys[name] for name in row} for row in lists]
        weights = numpy.array(_labels.sample_weights(
            1 if sample_weight is None else sample_weight, len(truths)))
        return float(numpy.average(
            [set(classes[row > 0]) == truth - {""}
             for row, truth in zip(predicted, truths)],
            weights=weights * [truth != {""} for truth in truths]))

    def suggest(self, X: Texts, top: int = 50) -> Results:
        """The texts that are most worth labelling next, as `Model.suggest`."""
        documents = self._to_score(X)
        return self.model_._suggest(documents, X, top, "")

    @property
    def cutoffs_(self) -> dict[Any, Json]:
        classes = dict(zip(map(_native.label_key, self._spellings),
                           self.classes_.tolist()))
        return {classes.get(_native.label_key(label), label): cutoff
                for label, cutoff in self.model_.info()["cutoffs"].items()}

    @property
    def n_retired_(self) -> int:
        return int(self.model_.info()["retired"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = bool(self.multi_label)
        return tags

    def _more_tags(self) -> dict[str, object]:  # Before scikit-learn 1.6.
        return {"X_types": ["string"], "multilabel": bool(self.multi_label)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle lacks whatever was added after it was made.
        super().__setstate__({**vars(TamisClassifier()), **state})

    def _new_model(self) -> Model:
        options = self.get_params()
        del options["class_weight"]
        return Model.create(**options)

    def _options(self) -> _native.Options:
        if "model_" not in vars(self):  # The check alone takes microseconds.
            check_is_fitted(self)
        return self.model_._classifier.options()

    def _given(self, X: Texts, options: _native.Options) -> Given:
        shape = getattr(X, "shape", ())
        if hasattr(X, "toarray"):
            raise ValueError("give raw texts, not a sparse matrix; there is "
                             "no need of a vectorizer")
        if _containers.is_frame(X):
            return Given(X, options)
        if _containers.is_one(X):
            raise ValueError("give a list or a column of raw texts, not one "
                             + type(X).__name__)
        if options.kind == "table":
            rows = [row if isinstance(row, dict) else dict(enumerate(row))
                    for row in _containers.as_list(X)]
            return Given(rows, options)
        if shape[1:] not in ((), (1,)):
            raise ValueError("give raw texts, or a frame whose columns have "
                             f"names, not an array of shape {shape}")
        given = Given(numpy.asarray(X)[:, 0] if shape[1:] else X, options)
        if options.feature_columns and not given.has_columns:
            raise ValueError("give a frame that has the columns "
                             f"{options.feature_columns} beside the text")
        return given

    def _to_score(self, X: Texts) -> _native.Documents:
        return self._given(X, self._options()).read(self.profile)

    def _labels_of(self, y: Any, options: _native.Options) -> _labels.Labels:
        if y is None:
            raise ValueError(
                "fit requires y to be passed, but the target y is None")
        if options.multi_label:
            return _labels.several(_unwrapped(y), options.label_separator)
        return _labels.single(_unwrapped(y))

    def _layout(self, given: Given, y: Any,
                options: _native.Options) -> Layout | None:
        layout = given.choose(_containers.column_names(y))
        if layout and self.feature_column is not None:
            layout.features = options.feature_columns  # Even if none.
        return layout

    def _learn(self, fitted: Model | None, X: Texts, y: Any,
               announced: ArrayLike | None, sample_weight: ArrayLike | None,
               whole: bool, unlabelled: Texts | None = None
               ) -> "TamisClassifier":
        """Teaches `fitted`, or a new model. Nothing changes unless all goes
        well. If `y` is `whole`, no other class will follow."""
        model = fitted or self._new_model()
        classifier = model._classifier
        options = classifier.options()
        given = self._given(X, options)
        layout = None if fitted else self._layout(given, y, options)
        documents = given.read(self.profile, layout=layout)
        labels = self._labels_of(y, options)
        if not len(documents):
            raise ValueError("there are no texts to learn")
        labels.check_size(len(documents))
        classes = self._classes(y, labels, announced, fitted, options)
        spellings = _convert.names(classes, "class")
        self._check_classes(spellings, whole)
        if self.multi_label is not False:
            _labels.refuse_lists(labels, classifier, "multi_label=False")
        if self.source is not None and not fitted:
            if lacking := _labels_beyond(spellings, model):
                raise ValueError(f"{self.source} has the labels {lacking}, "
                                 "which y lacks")
        weights = _labels.weights(classifier, documents, labels,
                                  _unwrapped(sample_weight), self.class_weight,
                                  spellings)
        try:
            report = json.loads(classifier.learn(
                documents, labels.names, labels.lists, weights, "", ""))
        except KeyboardInterrupt:
            # It may have come too late to keep a new class from being stored.
            if fitted and _labels_beyond(self._spellings, model):
                self._adopt(model, classes, spellings)
            raise
        if whole and not report["totals"].get("learned"):
            raise ValueError("there is nothing to learn: each row is blank, "
                             "has weight zero or is left out by map_label")
        model._remember(layout)
        if unlabelled is not None:
            texts = self._given(unlabelled, classifier.options())
            report["retired"] += json.loads(classifier.learn_unlabelled(
                texts.read(self.profile), ""))["retired"]
        earlier = vars(self).get("n_blank_", 0) if fitted else 0
        self.n_blank_: int = earlier + report["totals"].get("blank", 0)
        self._adopt(model, classes, spellings)
        _warn_retired(report["retired"])
        return self

    def _classes(self, y: Any, labels: _labels.Labels,
                 announced: ArrayLike | None, fitted: Model | None,
                 options: _native.Options) -> Array:
        """The classes once `y` is learned."""
        if not options.multi_label:
            y = column_or_1d(y, warn=True)
            check_classification_targets(y)
        present = labels.classes if options.multi_label else unique_labels(y)
        groups = [self.classes_] if fitted else []
        groups += [self._mapped(group, options)
                   for group in (announced, present) if group is not None]
        groups = [group for group in groups if len(group)]
        if not groups:
            raise ValueError("there are no labels to learn")
        if not options.multi_label:
            return numpy.asarray(unique_labels(*groups))
        return numpy.array(list({str(label): label for group in groups
                                 for label in group}.values()))

    def _check_classes(self, names: list[str], whole: bool) -> None:
        keys = set(map(_native.label_key, names))
        if len(keys) < len(names):
            raise ValueError("some classes differ only in case, spaces or the "
                             "way a number is written; to Tamis they are one")
        for cutoffs in (self.threshold, self.precision) if whole else ():
            for label in cutoffs if isinstance(cutoffs, Mapping) else ():
                if _native.label_key(str(label)) not in keys:
                    raise ValueError(f"there is a cut-off for {label!r}, "
                                     "which is no class")

    def _mapped(self, labels: ArrayLike, options: _native.Options) -> Array:
        """The labels as `map_label` has them, without those it leaves out."""
        names = _convert.names(labels, "class")
        mapped = [options.mapped(name) for name in names]
        if mapped == names:
            return numpy.asarray(labels)
        values = list(_containers.as_list(labels))
        if isinstance(self.map_label, Mapping):
            values += self.map_label.values()
        as_given = {str(value).strip(): value for value in values}
        return numpy.array([as_given.get(name.strip(), name)
                            for name in mapped if name])

    def _adopt(self, model: Model, classes: Array,
               spellings: list[str]) -> None:
        self.model_: Model = model
        self.classes_: Array = classes
        self._spellings: list[str] = spellings

    def _tabulate(self, documents: _native.Documents, measure: Measure,
                  unlearned: float) -> Array:
        """`unlearned` stands for a class that has no lessons."""
        width = 1 if measure is Measure.BEST else len(self.classes_)
        table = numpy.full((len(documents), width), unlearned, dtype=float)
        self.model_._classifier.tabulate(documents, self._spellings, measure,
                                         table)
        return table


def _unwrapped(values: Any) -> Any:
    """As an array, if that is all that it can be."""
    wrapped = _containers.is_one(values) and hasattr(values, "__array__")
    return numpy.asarray(values) if wrapped else values


def _labels_beyond(names: list[str], model: Model) -> list[str]:
    keys = {"", *map(_native.label_key, names)}
    return [label for label in model.info()["lessons"]
            if _native.label_key(label) not in keys]
