"""Tamis as a scikit-learn estimator."""

import json
from collections.abc import Mapping
from typing import Any

import numpy
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import (check_classification_targets,
                                      unique_labels)
from sklearn.utils.validation import check_is_fitted, column_or_1d

from tamis import _convert, _native
from tamis.model import Model, Place, _warn_retired

Array = NDArray[Any]
Texts = Any  # An iterable of str, or a table with one column of them.


class TamisClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies raw texts. It needs no vectorizer before it.

    Parameters
    ----------
    source : str or path, optional
        "builtin:sentiment", a model or an export whose lessons and options
        every fit starts from. Its labels must be among the classes.
    profile : "text" or "mail"
        With "mail", each document is a raw message.
    kind, alpha, ngrams, bits, patterns, priors, protect, max_memory : optional
        The options of `tamis init`. None is the default, or the source's.

    Attributes
    ----------
    classes_ : ndarray
        The labels as they were given, sorted.
    model_ : Model
        The model in memory, to explain with or to export.
    n_retired_ : int
        How many lessons have left the model to keep it within `max_memory`.
    """

    def __init__(self, *, source: Place | None = None, profile: str = "text",
                 kind: str | None = None, alpha: float | None = None,
                 ngrams: int | None = None, bits: int | None = None,
                 patterns: Mapping[str, str] | None = None,
                 priors: str | Mapping[Any, float] | None = None,
                 protect: Mapping[Any, float] | None = None,
                 max_memory: int | str | None = None) -> None:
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

    def fit(self, X: Texts, y: ArrayLike) -> "TamisClassifier":
        """Learns the texts afresh. Their order does not matter."""
        return self._learn(self._new_model(), X, y, [])

    def partial_fit(self, X: Texts, y: ArrayLike,
                    classes: ArrayLike | None = None) -> "TamisClassifier":
        """Learns more texts. A new label may appear at any time."""
        known = [] if classes is None else [numpy.asarray(classes)]
        if hasattr(self, "model_"):
            return self._learn(self.model_, X, y, [self.classes_, *known])
        return self._learn(self._new_model(), X, y, known)

    def predict(self, X: Texts) -> Array:
        """The most probable class of each text."""
        best = self._tabulate(X, _native.Measure.BEST, 0)[:, 0].astype(int)
        return numpy.asarray(self.classes_[best])

    def predict_proba(self, X: Texts) -> Array:
        """Calibrated probabilities, with a column for each of `classes_`."""
        return self._tabulate(X, _native.Measure.PROBABILITY, 0)

    def decision_function(self, X: Texts) -> Array:
        """The log odds of the second of two classes, or a score for each of
        more. They still rank texts whose probabilities round to 1."""
        check_is_fitted(self)
        if len(self.classes_) == 2:
            return self._tabulate(X, _native.Measure.LOG_ODDS,
                                  -numpy.inf)[:, 1]
        return self._tabulate(X, _native.Measure.SCORE, -numpy.inf)

    @property
    def n_retired_(self) -> int:
        return int(self.model_.info()["retired"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def _more_tags(self) -> dict[str, object]:  # Before scikit-learn 1.6.
        return {"X_types": ["string"]}

    def _new_model(self) -> Model:
        return Model.create(**self.get_params())

    def _documents(self, X: Texts) -> _native.Documents:
        shape = getattr(X, "shape", ())
        if hasattr(X, "toarray"):
            raise ValueError("give raw texts, not a sparse matrix; there is "
                             "no need of a vectorizer")
        if shape[1:] == (1,):
            X = numpy.asarray(X)[:, 0]
        elif shape[1:] or _convert.is_one(X):
            raise ValueError(
                "give a list or one column of raw texts, not "
                + (f"a table of shape {shape}" if shape
                   else f"one {type(X).__name__}"))
        return _native.Documents(_convert.as_list(X), self.profile, [])

    def _learn(self, model: Model, X: Texts, y: ArrayLike,
               known: list[Array]) -> "TamisClassifier":
        """Nothing changes unless all goes well."""
        documents = self._documents(X)
        if y is None:
            raise ValueError(
                "fit requires y to be passed, but the target y is None")
        if not len(documents):
            raise ValueError("there are no texts to learn")
        _convert.names(numpy.ravel(numpy.asarray(y, object)), "label")
        labels = column_or_1d(y, warn=True)
        check_classification_targets(labels)
        classes = unique_labels(labels, *known)
        spellings = self._spell(model, classes)
        if self.source is not None and model is not vars(self).get("model_"):
            if lacking := set(model.info()["lessons"]) - set(spellings):
                raise ValueError(f"{self.source} has the labels "
                                 f"{sorted(lacking)}, which y lacks")
        lessons = [spellings[i] for i in classes.searchsorted(labels)]
        try:
            report = model._classifier.learn(documents, lessons, "", "", False)
        except KeyboardInterrupt:
            # It may have come too late to keep a new class from being stored.
            if model is vars(self).get("model_") and (
                    set(model.info()["lessons"]) - set(self._spellings)):
                self._adopt(model, classes, spellings)
            raise
        self._adopt(model, classes, spellings)
        _warn_retired(json.loads(report)["retired"])
        return self

    def _adopt(self, model: Model, classes: Array,
               spellings: list[str]) -> None:
        self.model_: Model = model
        self.classes_: Array = classes
        self._spellings: list[str] = spellings

    def _spell(self, model: Model, classes: Array) -> list[str]:
        """The model's name for each class, which a dry run reveals."""
        def spelled(names: list[str]) -> set[str]:
            documents = _native.Documents(names, "text", [])
            return set(json.loads(model._classifier.learn(
                documents, names, "", "", True))["outcomes"])

        names = _convert.names(classes, "class")
        spellings = spelled(names)
        if len(spellings) < len(names):
            raise ValueError("some classes differ only in case, spaces or the "
                             "way a number is written; to Tamis they are one")
        return [name if name in spellings else spelled([name]).pop()
                for name in names]

    def _tabulate(self, X: Texts, measure: _native.Measure,
                  unlearned: float) -> Array:
        """`unlearned` stands for a class that has no lessons."""
        check_is_fitted(self)
        documents = self._documents(X)
        width = 1 if measure == _native.Measure.BEST else len(self.classes_)
        table = numpy.full((len(documents), width), unlearned, dtype=float)
        self.model_._classifier.tabulate(documents, self._spellings, measure,
                                         table)
        return table
