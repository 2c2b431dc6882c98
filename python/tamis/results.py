"""What a model says of a document, or of a change."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, SupportsIndex, overload

from tamis import _notebook

Json = dict[str, Any]


@dataclass(slots=True)
class Result:
    """A verdict."""

    label: str | None  # None while the model has no lessons.
    probability: float | None
    status: Literal["sure", "unsure", "not-ready"]
    reason: str  # Why it is not sure.
    probabilities: dict[str, float]
    warnings: list[str]
    # From a multi-label model: those that reach their cut-offs, the most
    # probable first. `label` is the most probable, whether it does or not.
    labels: list[str] | None = None
    flagged: bool = False  # Sure spam, in a model of ham and spam.
    rule: str = "score"  # What decided, such as "cut-off" or "copies".

    @classmethod
    def from_json(cls, json: Json) -> "Result":
        return cls(json.get("label"), json.get("probability"), json["status"],
                   json.get("reason", ""), json.get("probabilities", {}),
                   json.get("warnings", []), json.get("labels"),
                   json.get("flagged", False), json.get("rule", "score"))


class Results(list[Result]):
    """Verdicts that know which documents they are for."""

    # The verdicts as they were made, and their positions. The list itself may
    # be sorted or cut.
    _made: Sequence[Result] = ()
    _positions: Sequence[int] = ()
    _index: Any = None  # Of all that were given, if pandas held them.

    @property
    def positions(self) -> Sequence[int]:
        """Where each verdict's document stood among those given, from 0."""
        places = dict(zip(map(id, self._made), self._positions))
        try:
            return [places[id(result)] for result in self]
        except KeyError:
            raise ValueError("some of these results are from another call, "
                             "so their documents are unknown") from None

    @overload
    def __getitem__(self, which: SupportsIndex) -> Result: ...

    @overload
    def __getitem__(self, which: slice) -> "Results": ...

    def __getitem__(self, which: SupportsIndex | slice) -> "Result | Results":
        if isinstance(which, slice):
            return self._part(super().__getitem__(which))
        return super().__getitem__(which)

    def copy(self) -> "Results":
        return self._part(self)

    def _part(self, results: Iterable[Result]) -> "Results":
        part = Results(results)
        vars(part).update(vars(self))
        return part

    def to_frame(self) -> Any:
        """A pandas DataFrame with the documents' index, to join to them."""
        import pandas
        places = pandas.Index(self.positions, dtype="int64")
        names = [one.name for one in fields(Result)]
        if self and self[0].labels is None:
            names.remove("labels")
        if self and not {"ham", "spam"} <= self[0].probabilities.keys():
            names.remove("flagged")
        return pandas.DataFrame(
            {name: [getattr(result, name) for result in self]
             for name in names},
            index=places if self._index is None else self._index[places])


@dataclass
class Explanation:
    """Why a document got its label rather than `rival`.

    `prior` and the weights of all `contributions` add up to `score`. In a
    notebook it shows the text, with the words that decided marked.
    """

    result: Result
    rival: str | None
    score: float
    prior: float
    contributions: dict[str, float]  # By feature, strongest first.
    text: str | None = field(repr=False)  # None for mail and a table's rows.

    @classmethod
    def from_json(cls, json: Json, text: str | None) -> "Explanation":
        return cls(Result.from_json(json), json.get("rival"), json["score"],
                   json["prior"],
                   {item["feature"]: item["weight"]
                    for item in json["contributions"]}, text)

    def _repr_html_(self) -> str:
        result = self.result
        verdict = ("" if result.label is None
                   else f"{result.label} {result.probability:.3f}, ")
        if result.labels is not None:
            verdict = "".join(f"{label} {result.probabilities[label]:.3f}, "
                              for label in result.labels) or "no label, "
        verdict += result.status + (result.reason and f": {result.reason}")
        if result.rule != "score":
            verdict += f" (rule: {result.rule})"
        return _notebook.render(verdict, (result.label, self.rival),
                                self.contributions, self.text)


class Outcomes(dict[str, dict[str, int]]):
    """For each label, how many documents had each outcome, such as "learned".

    A document counts under each of its labels, or under "" if it has none.
    """

    totals: dict[str, int]  # By outcome, with each document counted once.
    retired: int = 0  # Lessons, old or new, that left to meet a limit.
    restored: int = 0  # Documents that got an earlier label back.
    guessing: Json | None = None  # As in `info()`, after unlabelled texts.

    @classmethod
    def from_json(cls, json: Json) -> "Outcomes":
        outcomes = cls(json["outcomes"])
        outcomes.totals = json["totals"]
        outcomes.retired = json["retired"]
        outcomes.restored = json["restored"]
        outcomes.guessing = json.get("guessing")
        return outcomes


class RetiredWarning(UserWarning):
    """`count` lessons no longer count, since the model met a limit."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.count = count

    def __str__(self) -> str:
        return (f"{self.count} lessons retired, to stay within max_memory and "
                "max_disk; a higher limit would keep them")
