"""Tamis, a streaming text classifier for spam, sentiment and tables.

>>> Model("builtin:sentiment").score("Lovely staff").label
'positive'
"""

from typing import TYPE_CHECKING

from tamis.model import Model
from tamis.results import (Explanation, Outcomes, Result, Results,
                           RetiredWarning)

if TYPE_CHECKING:
    from tamis.estimator import TamisClassifier

__all__ = ["Explanation", "Model", "Outcomes", "Result", "Results",
           "RetiredWarning", "TamisClassifier"]


def __getattr__(name: str) -> object:
    # Importing scikit-learn takes a second, and Model has no need of it.
    if name == "TamisClassifier":
        from tamis.estimator import TamisClassifier
        return TamisClassifier
    raise AttributeError(f"module 'tamis' has no attribute {name!r}")
