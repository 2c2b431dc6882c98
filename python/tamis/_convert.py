"""What callers pass, in the forms that the native module takes."""

from collections.abc import Iterable, Mapping
from typing import Any

from tamis import _native

# The settings that `info()` shows under other names.
_SETTINGS = {"patterns": "pattern", "ignored": "ignore-column",
             "text_columns": "text-column"}
_REPEATED = {"pattern", "categorical", "numeric", "ignore-column",
             "text-column", "protect"}
_JOINED = {"labels", "priors"}  # Their items make one value, with commas.
_KEYED = {"pattern", "protect", "priors"}  # Their items are KEY=VALUE.


def is_one(value: object) -> bool:
    """Whether this is one document, label or id, rather than several."""
    return (isinstance(value, (str, bytes, dict))
            or not isinstance(value, Iterable)
            or getattr(value, "ndim", None) == 0)


def as_list(values: Any) -> list[Any]:
    """The items of a list, an array or a Series, or a DataFrame's rows."""
    if is_one(values):
        return [values]
    if hasattr(values, "columns") and hasattr(values, "notna"):
        cells = values.astype(object).where(values.notna(), None)
        return list(cells.to_dict("records"))
    return list(values.tolist() if hasattr(values, "tolist") else values)


def name(value: object, what: str, place: int = 0) -> str:
    """A label or id as text. A missing one must not become "nan", nor a row
    of one cell "['x']"."""
    if not is_one(value) and len(cells := as_list(value)) == 1:
        value = cells[0]
    # A tuple is an id of a MultiIndex.
    if not (what == "id" and isinstance(value, tuple)) and (
            isinstance(value, dict) or not is_one(value)):
        raise ValueError(f"{what} {place} is not a single value")
    if isinstance(value, (str, bytes)):
        return value.decode() if isinstance(value, bytes) else str(value)
    text = str(value)
    return "" if text in ("None", "nan", "<NA>", "NaT") else text


def names(values: Any, what: str) -> list[str]:
    """The names in a list, an array, a Series or a table of one column."""
    if hasattr(values, "columns") and hasattr(values, "to_numpy"):
        values = values.to_numpy()
    texts = [value if type(value) is str else str(value) if type(value) is int
             else name(value, what, place)
             for place, value in enumerate(as_list(values))]
    if "" in texts:
        raise ValueError(f"{what} {texts.index('')} is missing")
    return texts


def documents(values: object, ids: object = None) -> _native.Documents:
    return _native.Documents(as_list(values), "",
                             [] if ids is None else names(ids, "id"))


def _items(option: str, setting: str, value: object) -> list[str]:
    """The option's values. None may change its meaning by becoming text."""
    if setting not in _REPEATED | _JOINED:
        if not is_one(value) or isinstance(value, Mapping):
            raise ValueError(f"{option} takes a single value")
        text, = names(value, option)
        return [text.lower() if _is_bool(value) else text]
    if isinstance(value, Mapping) and setting in _KEYED:
        keys = names(list(value), option)
        if setting == "pattern" and any("=" in key for key in keys):
            raise ValueError("a pattern's name cannot have '=' in it")
        items = [f"{key}={item}" for key, item
                 in zip(keys, names(list(value.values()), option))]
    elif isinstance(value, Mapping) or _is_bool(value):
        raise ValueError(f"{option} cannot be a {type(value).__name__}")
    else:
        items = names(value, option)
    if (setting in _JOINED | {"protect"} and not isinstance(value, str)
            and any("," in item for item in items)):
        raise ValueError(f"a label in {option} cannot have a comma in it")
    return [",".join(items)] if setting in _JOINED else items


def _is_bool(value: object) -> bool:
    return type(value).__name__ in ("bool", "bool_")  # NumPy's too.


def settings(options: Mapping[str, object]) -> dict[str, list[str]]:
    """Keyword arguments as the library's settings. None leaves one out."""
    result: dict[str, list[str]] = {}
    for option, value in options.items():
        if value is not None:
            setting = _SETTINGS.get(option, option.replace("_", "-"))
            result.setdefault(setting, []).extend(
                _items(option, setting, value))
    return result
