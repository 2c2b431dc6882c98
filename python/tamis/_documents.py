"""What callers pass as documents, and which columns of a frame are read."""

import io
import re
from collections.abc import Collection
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from tamis import _containers, _convert, _native
from tamis._containers import as_list, is_frame, is_missing
from tamis._notebook import UNSPACED

_WORD = re.compile(rf"[{UNSPACED}]|(?<!\S)[^\W\d_]")
_SAMPLED_ROWS = 1000
_WORDS_OF_PROSE = 3


@dataclass
class Layout:
    """The columns that make the text, and those that count beside it."""

    text: list[str]
    features: list[str]


def _text_columns(table: dict[str, Any]) -> list[str]:
    """The column called "text", or else the wordiest; and any other whose
    values are several words and mostly differ, as subjects do."""
    words, prose = {}, set()
    for name, column in table.items():
        values = as_list(column)
        texts = [value for value in values[::len(values) // _SAMPLED_ROWS + 1]
                 if isinstance(value, str) and value]
        if texts:
            words[name] = fmean(len(_WORD.findall(text)) for text in texts)
            if (words[name] >= _WORDS_OF_PROSE
                    and 2 * len(set(texts)) > len(texts)):
                prose.add(name)
    if not words and "text" not in table:
        raise ValueError("no column has text; rows of numbers need a model of "
                         "the table kind")
    main = "text" if "text" in table else max(words, key=words.__getitem__)
    return [name for name in table if name == main or name in prose]


class Given:
    """One document or many, in whatever container, for a model that has
    `options`."""

    def __init__(self, values: Any, options: _native.Options) -> None:
        self._options = options
        self._is_open_file = isinstance(values, io.BufferedIOBase)
        self._items: list[Any] = []
        self._table: dict[str, Any] | None = None
        # A dict may leave out its missing values. A frame has every column.
        self._complete = is_frame(values)
        if self._complete:
            self._table = {str(name): column for name, column
                           in _containers.columns(values).items()}
            self._size = len(values)
            return
        self._items = rows = as_list(values)
        self._size = len(rows)
        if rows and isinstance(rows[0], dict) and options.kind != "table":
            if not all(isinstance(row, dict) for row in rows):
                raise TypeError("some documents are of the type dict, and "
                                "some are not")
            self._table = {
                str(name): [row.get(name) for row in rows]
                for name in {name: None for row in rows for name in row}}

    @property
    def has_columns(self) -> bool:
        return self._table is not None

    def choose(self, not_features: Collection[str]) -> Layout | None:
        """A layout for lessons in which all columns count, if it is one for
        the model to remember. It keeps to the columns that options name."""
        options = self._options
        if (self._table is None or len(self._table) < 2 or not self._size
                or options.kind == "table"):
            return None
        features = options.feature_columns
        others = {name: column for name, column in self._table.items()
                  if name not in features}
        text = options.text_columns or _text_columns(others)
        return Layout(text, features or [
            name for name in others
            if name not in text and name not in not_features
            and name.strip().lower() != "label"])

    def read(self, profile: str = "", ids: object = None,
             layout: Layout | None = None) -> _native.Documents:
        """Without a `layout`, the columns are those that the model names."""
        if self._is_open_file and profile != "text":
            raise TypeError("each line of this file would be a message; give "
                            "what its read() returns")
        names = [] if ids is None else _convert.names(ids, "id")
        if self._table is None or not self._size:
            return _native.Documents(self._items, profile, names, [])
        if self._options.kind == "table":
            return _native.Documents([{}] * self._size, profile, names,
                                     self._cells(list(self._table)))
        layout = layout or self._remembered()
        return _native.Documents(self._texts(layout), profile, names,
                                 self._cells(layout.features))

    def first_text(self) -> str | None:
        """None for mail and a table's rows."""
        if self._options.kind == "table":
            return None
        text = self._texts(self._remembered())[0]
        return text if isinstance(text, str) else None

    def _remembered(self) -> Layout:
        return Layout(self._options.text_columns,
                      self._options.feature_columns)

    def _texts(self, layout: Layout) -> list[Any]:
        if self._table is None:
            return self._items
        names = layout.text
        others = [name for name in self._table if name not in layout.features]
        # A text that stands alone in its frame may have any name.
        if self._complete and len(others) == 1 and (
                not names or len(names) == len(self._table) == 1):
            names = others
        elif not names:
            if "text" not in self._table:
                raise ValueError(
                    "no column is called 'text'; give the text alone, or name "
                    "its text_column. Rows without text need a model of the "
                    "table kind")
            names = ["text"]
        elif not set(names) & set(self._table):
            raise self._lacking(names[0])
        parts = [values for _, values in self._cells(names)]
        if len(parts) == 1:
            return parts[0]
        return ["\n".join("" if is_missing(one) else str(one) for one in row)
                for row in zip(*parts)]

    def _cells(self, names: list[str]) -> list[tuple[str, list[Any]]]:
        table = self._table or {}
        for name in names:
            if self._complete and name not in table:
                raise self._lacking(name)
        return [(name, as_list(table[name]) if name in table
                 else [None] * self._size) for name in names]

    def _lacking(self, name: str) -> ValueError:
        return ValueError(f"the model reads the column {name!r}, which is not "
                          f"among {list(self._table or {})}")


def as_row(document: Any) -> Any:
    """A row that pandas has taken out of a frame, as a dict."""
    names = _containers.index(document)
    if (names is None or is_frame(document)
            or len(names) < 2):
        return document
    return (document.to_dict() if all(isinstance(name, str) for name in names)
            else document)
