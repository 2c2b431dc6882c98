"""Names and options, in the forms that the native module takes."""

from collections.abc import Mapping
from typing import Any

from tamis._containers import as_list, is_missing, is_one

# The settings that `info()` shows under other names.
_SETTINGS = {"patterns": "pattern", "ignored": "ignore-column",
             "text_columns": "text-column",
             "feature_columns": "feature-column",
             "indicator_columns": "indicator-column", "label_map": "map-label",
             "thresholds": "threshold", "precisions": "precision"}
_KEYED = {"pattern", "protect", "priors", "threshold", "precision",
          "map-label"}  # Their items are KEY=VALUE.
_JOINED = {"labels", "priors"}  # Their items make one value, with commas.
_LISTS = _KEYED | _JOINED | {
    "categorical", "numeric", "ignore-column", "text-column", "feature-column",
    "indicator-column"}


class NotSingle(ValueError):
    """A container stands where one value belongs."""


def name(value: object, what: str, place: int = 0) -> str:
    """A label or id as text. A missing one must not become "nan", nor a row
    of one cell "['x']"."""
    if not is_one(value) and len(cells := as_list(value)) == 1:
        value = cells[0]
    # A tuple is an id of a MultiIndex.
    if not (what == "id" and isinstance(value, tuple)) and (
            isinstance(value, dict) or not is_one(value)):
        raise NotSingle(f"{what} {place} is not a single value")
    if isinstance(value, (str, bytes)):
        return value.decode() if isinstance(value, bytes) else str(value)
    return "" if is_missing(value) else str(value)


def names(values: Any, what: str) -> list[str]:
    """The names in a list, an array, a Series or a table of one column."""
    texts = [value if type(value) is str else str(value) if type(value) is int
             else name(value, what, place)
             for place, value in enumerate(as_list(values))]
    if "" in texts:
        raise ValueError(f"{what} {texts.index('')} is missing")
    return texts


def _mapping(labels: object, other: object) -> str:
    """One item of `map_label`: a label or a tuple, and a label or None."""
    sources, target = names(labels, "map_label"), name(other, "map_label")
    if any("," in source for source in sources) or "=" in target:
        raise ValueError("map_label cannot map a label with a comma in it, or "
                         "to one with '='")
    return f"{','.join(sources)}={target}"


def _items(option: str, setting: str, value: object) -> list[str]:
    """The option's values. None may change its meaning by becoming text."""
    if setting not in _LISTS:
        if not is_one(value) or isinstance(value, Mapping):
            raise ValueError(f"{option} takes a single value")
        text, = names(value, option)
        return [text.lower() if _is_bool(value) else text]
    if isinstance(value, Mapping) and setting == "map-label":
        return [_mapping(labels, other) for labels, other in value.items()]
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
