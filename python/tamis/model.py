"""A model on disk or in memory."""

import json
import os
import sys
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, overload

from tamis import _convert, _native
from tamis.results import Explanation, Json, Outcomes, Result, RetiredWarning

Place = str | os.PathLike[str]

# Text, a raw mail message, or a row of a table.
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


class Model:
    """A Tamis model. Threads, other processes and a daemon may share it.

    A document is a `str` of text, the `bytes` of a raw mail message, or a
    `dict` that is a row of a table. Methods take one, or any iterable of them;
    a DataFrame stands for its rows.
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
              user: str = "") -> list[Result]: ...

    def score(self, documents: Documents, *,
              user: str = "") -> Result | list[Result]:
        """The result for one document, or a list of them for several."""
        results = self._current().score(_convert.documents(documents), user,
                                        Result)
        return results[0] if _convert.is_one(documents) else results

    def explain(self, document: Document, *, user: str = "") -> Explanation:
        """What each feature of one document adds to its score."""
        answer = self._current().explain(_convert.documents(document), user)
        return Explanation.from_json(
            json.loads(answer),
            document if isinstance(document, str) else None)

    def learn(self, documents: Documents, labels: object, *,
              ids: object = None, batch: str = "", user: str = "") -> Outcomes:
        """Learns all of the documents, or none if it raises.

        `labels` has one for each, or is one for all. A message, or a document
        with an id, counts once however often it is learned, under its latest
        label. `batch` is a name to undo them by.
        """
        lessons = _convert.documents(documents, ids)
        names = _convert.names(labels, "label")
        if _convert.is_one(labels):
            names *= len(lessons)
        return self._changed(
            self._current().learn(lessons, names, batch, user, False))

    def forget(self, documents: Documents, *, ids: object = None,
               user: str | None = None) -> Outcomes:
        """Forgets documents, given as they were learned."""
        if user == "":
            raise ValueError("the user is empty; leave it out to forget "
                             "lessons that have none")
        return self._changed(self._current().forget(
            _convert.documents(documents, ids), "" if user is None else user))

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
        return dict(json.loads(self._current().describe()))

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
