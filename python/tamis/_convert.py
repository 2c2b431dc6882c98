"""What callers pass, in the forms that the native module takes."""

from collections.abc import Iterable, Mapping
from typing import Any

from tamis import _native

# The options that hold several values, and their names as settings.
_REPEATED = {"patterns": "pattern", "categorical": "categorical",
             "numeric": "numeric", "ignored": "ignore-column",
             "protect": "protect"}


def is_one(value: object) -> bool:
    """Whether this is one document, label or id, rather than several."""
    return (isinstance(value, (str, bytes, dict))
            or not isinstance(value, Iterable))


def as_list(values: Any) -> list[Any]:
    """The items of a list, an array or a Series, or a DataFrame's rows."""
    if is_one(values):
        return [values]
    if hasattr(values, "columns") and hasattr(values, "notna"):
        cells = values.astype(object).where(values.notna(), None)
        return list(cells.to_dict("records"))
    return list(values.tolist() if hasattr(values, "tolist") else values)


def names(values: object, what: str) -> list[str]:
    """Labels or ids as text. A missing one must not become "nan"."""
    texts = []
    for place, value in enumerate(as_list(values)):
        text = value.decode() if isinstance(value, bytes) else str(value)
        if not text or (not isinstance(value, (str, bytes))
                        and text in ("None", "nan", "<NA>", "NaT")):
            raise ValueError(f"{what} {place} is missing")
        texts.append(text)
    return texts


def documents(values: object, ids: object = None) -> _native.Documents:
    return _native.Documents(as_list(values), "",
                             [] if ids is None else names(ids, "id"))


def settings(options: Mapping[str, object]) -> dict[str, list[str]]:
    """Keyword arguments as the library's settings. None leaves one out."""
    result = {}
    for name, value in options.items():
        if value is None:
            continue
        if isinstance(value, bool):
            values = [str(value).lower()]
        elif isinstance(value, Mapping):
            values = [f"{key}={item}" for key, item in value.items()]
        else:
            values = names(value, name)
        if name in _REPEATED:
            result[_REPEATED[name]] = values
        else:
            result[name.replace("_", "-")] = [",".join(values)]
    return result
