"""An explanation as HTML. Whatever comes from a document is escaped."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from html import escape
from itertools import islice

# Near enough to the library's tokens to find their places in the text. Each
# character of Chinese, Japanese and Thai is a word.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(
    rf"(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])+"
    r"|[!-/:-@\[-`{-~]+|\S")
_LONGEST_PHRASE = 3
_FAINTEST = 0.08  # Of the strongest word's weight.
_SHOWN_CHARACTERS = 20_000
_SHOWN_FEATURES = 10


def _mark(text: str, strength: float) -> str:
    """Blue for the label and orange against it, on a light or dark page."""
    color = "30,120,230" if strength > 0 else "240,120,0"
    opacity = 0.1 + 0.45 * abs(strength)
    return (f'<mark style="color:inherit;background:rgba({color},'
            f'{opacity:.2f})">{escape(text)}</mark>')


def _strongest(weights: Iterable[float]) -> float:
    return max((abs(weight) for weight in weights), default=0) or 1


def _weigh(words: list[str], contributions: dict[str, float]) -> list[float]:
    """Shares each feature's weight among the words that make it."""
    by_phrase: dict[str, float] = defaultdict(float)
    for feature, weight in contributions.items():
        by_phrase[feature.removeprefix("negated:")] += weight
    phrases = [(" ".join(words[start:start + length]), start, length)
               for length in range(1, _LONGEST_PHRASE + 1)
               for start in range(len(words) - length + 1)]
    repeats = Counter(phrase for phrase, _, _ in phrases)
    weights = [0.0] * len(words)
    for phrase, start, length in phrases:
        for i in range(start, start + length):
            weights[i] += by_phrase.get(phrase, 0) / length / repeats[phrase]
    return weights


def _marked_text(text: str, contributions: dict[str, float]) -> str:
    if len(text) > _SHOWN_CHARACTERS:
        text = text[:_SHOWN_CHARACTERS] + " …"
    tokens = list(_TOKEN.finditer(text))
    weights = _weigh([unicodedata.normalize("NFKC", token[0]).casefold()
                      for token in tokens], contributions)
    strongest = _strongest(weights)
    pieces, done = [], 0
    for token, weight in zip(tokens, weights):
        if abs(weight) >= _FAINTEST * strongest:
            pieces += [escape(text[done:token.start()]),
                       _mark(token[0], weight / strongest)]
            done = token.end()
    return "".join(pieces) + escape(text[done:])


def render(verdict: str, sides: tuple[str | None, str | None],
           contributions: dict[str, float], text: str | None) -> str:
    """`sides` are the label and its rival."""
    # These classes keep a notebook from reading "$5 or $6" as mathematics.
    html = ('<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><b>{escape(verdict)}</b></p>")
    if text is not None:
        html += ('<p style="white-space:pre-wrap">'
                 f"{_marked_text(text, contributions)}</p>")
    label, rival = sides
    if label and rival and contributions:
        strongest = _strongest(contributions.values())
        html += (f"<table><tr><th>Feature</th><th>For {_mark(label, 1)} over "
                 f"{_mark(rival, -1)}</th></tr>")
        for feature, weight in islice(contributions.items(), _SHOWN_FEATURES):
            number = _mark(f"{weight:+.2f}", weight / strongest)
            html += f"<tr><td>{escape(feature)}</td><td>{number}</td></tr>"
        html += "</table>"
    return html + "</div>"
