"""What a model says of a document, or of a change."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tamis import _notebook

Json = dict[str, Any]


@dataclass(slots=True)
class Result:
    """A verdict. `pandas.DataFrame` takes a list of them."""

    label: str | None  # None while the model has no lessons.
    probability: float | None
    status: Literal["sure", "unsure", "not-ready"]
    reason: str  # Why it is not sure.
    probabilities: dict[str, float]
    warnings: list[str]

    @classmethod
    def from_json(cls, json: Json) -> "Result":
        return cls(json.get("label"), json.get("probability"), json["status"],
                   json.get("reason", ""), json.get("probabilities", {}),
                   json.get("warnings", []))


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
    text: str | None = field(repr=False)  # None for mail and rows.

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
        verdict += result.status + (result.reason and f": {result.reason}")
        return _notebook.render(verdict, (result.label, self.rival),
                                self.contributions, self.text)


class Outcomes(dict[str, dict[str, int]]):
    """For each label, how many documents had each outcome, such as "learned".
    """

    retired: int = 0  # Lessons, old or new, that left to meet a limit.
    restored: int = 0  # Documents that got an earlier label back.

    @classmethod
    def from_json(cls, json: Json) -> "Outcomes":
        outcomes = cls(json["outcomes"])
        outcomes.retired = json["retired"]
        outcomes.restored = json["restored"]
        return outcomes


class RetiredWarning(UserWarning):
    """`count` lessons no longer count, since the model met a limit."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.count = count

    def __str__(self) -> str:
        return (f"{self.count} lessons retired, to stay within max_memory and "
                "max_disk; a higher limit would keep them")
