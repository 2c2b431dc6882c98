"""The lists, columns and frames of Python, NumPy, pandas, polars and Arrow.

They are known by their methods, so none of these libraries is imported.
"""

from collections.abc import Iterable
from typing import Any


def _has(value: object, method: str) -> bool:
    """Asks the type, since pandas passes a frame's names off as attributes."""
    return hasattr(type(value), method)


def is_frame(value: object) -> bool:
    return not isinstance(value, (str, list, dict)) and (
        _has(value, "columns") or _has(value, "column_names"))


def is_one(value: object) -> bool:
    """Whether this is one document, label or id, rather than several."""
    if type(value) is list:  # Spares the commonest case the slower checks.
        return False
    return (isinstance(value, (str, bytes, dict))
            or not (isinstance(value, Iterable) or is_frame(value))
            or getattr(value, "ndim", None) == 0)


def is_missing(value: object) -> bool:
    return not isinstance(value, str) and str(value) in (
        "None", "nan", "<NA>", "NaT")


def columns(frame: Any) -> dict[Any, Any]:
    """A frame's columns by name, as they are."""
    if _has(frame, "collect"):
        raise TypeError("the frame is lazy; collect() it first")
    names = list(frame.column_names if _has(frame, "column_names")
                 else frame.columns)
    if len(set(map(str, names))) < len(names):
        raise ValueError("two columns have the same name")
    return {name: frame[name] for name in names}


def as_list(values: Any) -> list[Any]:
    """The items of a list, an array or a column, or a frame's rows."""
    if type(values) is list:
        return values
    if is_one(values):
        return [values]
    if is_frame(values):
        return list(zip(*map(as_list, columns(values).values())))
    for method in ("tolist", "to_list", "to_pylist"):
        if _has(values, method):
            return list(getattr(values, method)())
    return list(values)


def index(values: Any) -> Any:
    """The index of a pandas frame or Series; None for anything else."""
    return values.index if _has(values, "iloc") else None


def column_names(values: Any) -> set[str]:
    """What a column, or the columns of a frame, are called."""
    if is_frame(values):
        return set(map(str, columns(values)))
    return {str(values.name)} if _has(values, "name") else set()
