"""A model on disk or in memory."""

import json
import os
import sys
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, overload

from tamis import _containers, _convert, _labels, _native
from tamis._containers import is_one
from tamis._documents import Given, Layout, as_row
from tamis.results import (Explanation, Json, Outcomes, Result, Results,
                           RetiredWarning)

Place = str | os.PathLike[str]

# Text, a raw mail message, or a row.
Document = str | bytes | dict[Any, Any]
Documents = Document | Iterable[Document]


def _fixed(place: Place) -> str:
    """A name for the place that holds if the working directory changes."""
    name = os.fspath(place)
    if name.startswith("builtin:"):
        return name
    return os.path.abspath(os.path.expanduser(name))


def _encoded(place: Place) -> bytes:
    return os.fsencode(_fixed(place))


def _warn_retired(count: int) -> None:
    """Warns the first caller outside this package. Unlike `warnings.warn`, it
    does so again when that line retires as many lessons again."""
    if not count:
        return
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    warnings.warn_explicit(
        RetiredWarning(count), RetiredWarning, frame.f_code.co_filename,
        frame.f_lineno, frame.f_globals.get("__name__", ""))


def _results(results: list[Result], positions: Sequence[int],
             documents: object) -> Results:
    made = Results(results)
    made._made, made._positions = results, positions
    made._index = _containers.index(documents)
    return made


class Model:
    """A Tamis model. Threads, other processes and a daemon may share it.

    A document is a `str` of text, the `bytes` of a raw mail message, or a
    `dict` that is a row: of a table, or a text with columns beside it. Methods
    take one, or any iterable of them. A frame of pandas, polars or Arrow
    stands for its rows.
    """

    def __init__(self, path: Place) -> None:
        """Opens a model's directory, an export or "builtin:sentiment"."""
        self.path: str | None = _fixed(path)  # None for a model in memory.
        try:
            self._classifier = _native.Classifier.open(_encoded(path))
        except FileNotFoundError as error:
            raise FileNotFoundError(
                f"{error} (Model.create makes one)") from None

    @classmethod
    def create(cls, path: Place | None = None, *, source: Place | None = None,
               **options: object) -> "Model":
        """Makes a model in the directory `path`, or else in memory.

        It starts empty, or with the options and lessons of `source`: a model,
        an export or "builtin:sentiment". The options are those of `tamis
        init`, as `info()` names them.
        """
        model = cls.__new__(cls)
        model.path = None if path is None else _fixed(path)
        model._classifier, retired = _native.Classifier.create(
            None if path is None else _encoded(path),
            None if source is None else _encoded(source),
            _convert.settings(options))
        _warn_retired(retired)
        return model

    @overload
    def score(self, documents: Document, *,  # type: ignore[misc]
              user: str = "") -> Result: ...

    @overload
    def score(self, documents: Iterable[Document], *,
              user: str = "") -> Results: ...

    def score(self, documents: Documents, *,
              user: str = "") -> Result | Results:
        """The result for one document, or a list of them for several."""
        classifier = self._current()
        if type(documents) is str:  # In a loop, the call's own cost matters.
            return classifier.score(_native.Documents([documents], "", [], []),
                                    user, Result)[0]
        results = classifier.score(self._given(documents).read(), user, Result)
        if is_one(documents):
            return results[0]
        return _results(results, range(len(results)), documents)

    def suggest(self, documents: Iterable[Document], top: int = 50, *,
                user: str = "") -> Results:
        """The results of the documents that are most worth labelling next.
        Their `positions` say which those are."""
        self._classifier.refresh()
        return self._suggest(self._given(documents).read(), documents, top,
                             user)

    def explain(self, document: Document, *, user: str = "") -> Explanation:
        """What each feature of one document adds to its score."""
        classifier = self._current()
        given = self._given(as_row(document))
        answer = classifier.explain(given.read(), user)
        return Explanation.from_json(json.loads(answer), given.first_text())

    def learn(self, documents: Documents, labels: object, *,
              ids: object = None, batch: str = "", user: str = "",
              sample_weight: object = None,
              class_weight: Mapping[Any, float] | str | None = None,
              single_label: bool = False) -> Outcomes:
        """Learns all of the documents, or none if it raises.

        `labels` has one for each, or is one for all. For a multi-label model
        it has a list for each, or is an indicator matrix or frame. A message,
        or a document with an id, counts once however often it is learned,
        under its latest label. `batch` is a name to undo them by. Weight n is
        n copies. `single_label` says that a label like "a,b" is not a list.
        """
        classifier = self._current()
        options = classifier.options()
        given = Given(documents, options)
        layout = None
        if given.has_columns and not self._columns_are_settled(options):
            layout = given.choose({
                name for column in (labels, ids, sample_weight)
                for name in _containers.column_names(column)})
        lessons = given.read(ids=ids, layout=layout)
        if options.multi_label:
            if is_one(documents) and not (_containers.is_frame(labels)
                                          or getattr(labels, "ndim", 1) == 2):
                labels = [labels]
            taught = _labels.several(labels, options.label_separator)
        else:
            taught = _labels.single(labels)
            if not single_label:
                _labels.refuse_lists(taught, classifier, "single_label=True")
        if is_one(labels):
            taught.names *= len(lessons)
            taught.lists *= len(lessons)
        taught.check_size(len(lessons))
        report = classifier.learn(
            lessons, taught.names, taught.lists,
            _labels.weights(classifier, lessons, taught, sample_weight,
                            class_weight), batch, user)
        self._remember(layout)
        return self._changed(report)

    def learn_unlabelled(self, documents: Iterable[Document], *,
                         batch: str = "unlabelled") -> Outcomes:
        """Guesses the labels of texts, and learns from the guesses.

        They replace the earlier texts of that batch. The result's `guessing`
        has the held-out accuracy before and after.
        """
        return self._changed(self._current().learn_unlabelled(
            self._given(documents).read(), batch))

    def forget(self, documents: Documents, *, ids: object = None,
               user: str | None = None) -> Outcomes:
        """Forgets documents, given as they were learned."""
        if user == "":
            raise ValueError("the user is empty; leave it out to forget "
                             "lessons that have none")
        return self._changed(self._current().forget(
            self._given(documents).read(ids=ids), user or ""))

    def undo(self, *, batch: str | None = None, user: str | None = None,
             id: object = None) -> Outcomes:
        """Forgets the lessons that have all of the given properties."""
        return self._changed(self._current().undo(
            batch, user, None if id is None else _convert.name(id, "id")))

    def configure(self, **options: object) -> None:
        """Changes the options that can change, such as `priors`."""
        _warn_retired(self._current().configure(_convert.settings(options)))

    def info(self) -> Json:
        """What `tamis info --json` prints."""
        return dict(json.loads(self._current().describe(True)))

    def export(self, file: Place, *, weights: bool = False) -> None:
        """Writes the model to one file; with `weights`, one that only scores.
        """
        self._current().export(_encoded(file), weights)

    def __repr__(self) -> str:
        return f"Model({self.path!r})" if self.path else "<Model in memory>"

    def __reduce__(self) -> tuple[object, tuple[object]]:
        """A stored model is pickled as its path, and any other whole."""
        if self.path:
            return Model, (self.path,)
        with tempfile.TemporaryDirectory() as folder:
            self.export(file := Path(folder, "export"))
            return _from_export, (file.read_bytes(),)

    def _current(self) -> _native.Classifier:
        self._classifier.refresh()
        return self._classifier

    def _given(self, documents: object) -> Given:
        return Given(documents, self._classifier.options())

    def _columns_are_settled(self, options: _native.Options) -> bool:
        """Whether options or earlier lessons say which columns to read."""
        return bool(options.text_columns and (
            options.feature_columns
            or json.loads(self._classifier.describe(False))["lessons"]))

    def _remember(self, layout: Layout | None) -> None:
        if layout:
            self.configure(text_columns=layout.text,
                           feature_columns=layout.features)

    def _suggest(self, documents: _native.Documents, values: object, top: int,
                 user: str) -> Results:
        positions, results = self._classifier.suggest(documents, user, top,
                                                      Result)
        return _results(results, positions, values)

    def _changed(self, report: str) -> Outcomes:
        try:
            self._classifier.maintain()
        except OSError as error:
            warnings.warn(f"the change is stored, but maintenance failed: "
                          f"{error}", RuntimeWarning, stacklevel=3)
        outcomes = Outcomes.from_json(json.loads(report))
        _warn_retired(outcomes.retired)
        return outcomes


def _from_export(export: bytes) -> Model:
    with tempfile.NamedTemporaryFile() as file:
        file.write(export)
        file.flush()
        return Model.create(source=file.name)
