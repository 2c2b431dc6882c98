"""What callers pass as labels and weights."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from tamis import _containers, _convert, _native
from tamis._containers import as_list, is_frame, is_missing, is_one

_HINT = "for several labels to a document, give multi_label=True"


@dataclass
class Labels:
    """Either a name for each document, or a list of names for each."""

    names: list[str] = field(default_factory=list)
    lists: list[list[str]] = field(default_factory=list)
    # Each of those in `lists` once, as it was given: an indicator matrix's in
    # the order of its columns, and others sorted.
    classes: list[Any] = field(default_factory=list)

    def check_size(self, size: int) -> None:
        if (given := len(self.names or self.lists)) != size:
            raise ValueError(f"there are {given} labels for {size} documents")


def single(values: Any) -> Labels:
    """One label for each document."""
    if hasattr(values, "toarray"):
        raise ValueError(f"the labels are a sparse matrix; {_HINT}")
    try:
        return Labels(_convert.names(values, "label"))
    except _convert.NotSingle as error:
        raise ValueError(f"{error}; {_HINT}") from None


def _known(classifier: _native.Classifier) -> list[str]:
    info = json.loads(classifier.describe(False))
    return [*info["lessons"], *info["options"]["labels"]]


def refuse_lists(labels: Labels, classifier: _native.Classifier,
                 override: str) -> None:
    """Raises at the likes of "a,b" beside "a" and "b", unless the model has
    that label already. `override` says how to learn it all the same."""
    cells = list(dict.fromkeys(labels.names))
    if _native.sign_of_lists(cells, []) and (
            sign := _native.sign_of_lists(cells, _known(classifier))):
        raise ValueError(
            f"{sign}; give multi_label=True (and label_separator, unless it "
            f"is ','), or {override} if that is one label")


def _is_indicator(value: object) -> bool:
    return is_missing(value) or (is_one(value) and value in (0, 1))


def _from_indicators(table: Mapping[Any, Any], size: int) -> Labels:
    lists: list[list[str]] = [[] for _ in range(size)]
    for name, column in zip(_convert.names(list(table), "label column"),
                            table.values()):
        for labels, value in zip(lists, as_list(column)):
            if type(value) in (int, float, bool) and not value:
                continue
            if not _is_indicator(value):
                raise ValueError(f"the label column {name!r} has {value!r}, "
                                 "not 0 or 1")
            if not is_missing(value):
                labels += [name] * int(value)
    return Labels(lists=lists, classes=list(table))


def _from_cells(cells: Sequence[Any], separator: str) -> Labels:
    lists = []
    given: dict[str, Any] = {}
    for place, cell in enumerate(cells):
        if isinstance(cell, str):
            values: list[Any] = _native.labels_in(cell, separator)
        else:
            values = [] if is_one(cell) and is_missing(cell) else as_list(cell)
        names = [_convert.name(value, "a label of document", place)
                 for value in values]
        if "" in names:
            raise ValueError(f"a label of document {place} is missing")
        lists.append(names)
        given.update(zip(names, values))
    numbers = all(isinstance(value, Real) for value in given.values())
    return Labels(lists=lists,
                  classes=sorted(given.values() if numbers else given))


def several(values: Any, separator: str) -> Labels:
    """Any number of labels for each document: an indicator matrix or frame, or
    for each a collection of labels or a cell to split."""
    if hasattr(values, "toarray"):
        values = values.toarray()
    if is_frame(values):
        table = _containers.columns(values)
    elif getattr(values, "ndim", None) == 2:
        table = dict(enumerate(values.T))
    else:
        values = as_list(values)
        # A matrix as nested lists. As lists of the labels 0 and 1, every
        # document would have both, or one twice.
        if not (values and all(
                isinstance(row, (list, tuple))
                and len(row) == len(values[0]) > 1
                and all(map(_is_indicator, row)) for row in values)):
            return _from_cells(values, separator)
        table = dict(enumerate(zip(*values)))
    if len(table) == 1:
        cells, = map(as_list, table.values())
        if not all(map(_is_indicator, cells)):
            return _from_cells(cells, separator)
    return _from_indicators(table, len(values))


def keys(names: Iterable[str], options: _native.Options) -> dict[str, str]:
    """For each name, what the model makes of it, in a form that is equal for
    all spellings. It is empty for one that `map_label` leaves out."""
    return {name: _native.label_key(options.mapped(name))
            for name in set(names)}


def sample_weights(weights: Any, size: int) -> list[float]:
    """One for each document, from as many or from one for all."""
    try:
        numbers = [float(weight) for weight in as_list(weights)]
    except (TypeError, ValueError):
        raise ValueError("sample_weight must be a number, or one for each "
                         "document") from None
    if is_one(weights):
        return numbers * size
    if len(numbers) != size:
        raise ValueError(
            f"sample_weight has {len(numbers)} weights for {size} documents")
    return numbers


def _balanced(rows: list[str], weights: list[float],
              blanks: list[int]) -> dict[str, float]:
    """Factors that give each label the same weight, and keep the total."""
    totals: dict[str, float] = defaultdict(float)
    left_out = set(blanks)
    for place, (key, weight) in enumerate(zip(rows, weights)):
        if key and weight > 0 and place not in left_out:
            totals[key] += weight
    whole = sum(totals.values())
    return {key: whole / len(totals) / total for key, total in totals.items()}


def _listed(class_weight: Mapping[Any, float], present: set[str],
            known: Iterable[str]) -> dict[str, float]:
    names = _convert.names(list(class_weight), "the label of class_weight")
    factors = {_native.label_key(name): float(factor)
               for name, factor in zip(names, class_weight.values())}
    # As in scikit-learn, a label too many is a slip only if one is also left
    # without a weight: a fold may lack a rare class.
    labels = present | set(map(_native.label_key, known))
    for name in names:
        if _native.label_key(name) not in labels and present - set(factors):
            raise ValueError(f"class_weight has {name!r}, which is no label")
    return factors


def weights(classifier: _native.Classifier, documents: _native.Documents,
            labels: Labels, sample_weight: object, class_weight: object,
            announced: Collection[str] = ()) -> list[float]:
    """The weight of each document; an empty list if each counts once.
    `announced` are labels that may have no lesson yet."""
    size = len(documents)
    given = ([] if sample_weight is None
             else sample_weights(sample_weight, size))
    if class_weight is None:
        return given
    options = classifier.options()
    if options.multi_label:
        raise ValueError("class_weight needs one label to a document; give a "
                         "label a threshold, or its rows a sample_weight")
    given = given or [1.0] * size
    rows = list(map(keys(labels.names, options).__getitem__, labels.names))
    if isinstance(class_weight, Mapping):
        factors = _listed(class_weight, set(rows) - {""},
                          [*announced, *_known(classifier)])
    elif isinstance(class_weight, str) and class_weight == "balanced":
        factors = _balanced(rows, given, documents.blanks())
    else:
        raise ValueError('class_weight must be "balanced" or a dict')
    return [weight * factors.get(key, 1) for key, weight in zip(rows, given)]
