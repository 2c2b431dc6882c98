#!/usr/bin/env python3
"""Writes the lessons of the starter models, as JSON lines.

usage: opinions.py FOLDER

FOLDER has the sentences, words and adjectives that fetch.py writes. It gets
opinions.jsonl, with positive and negative lessons, and neutral.jsonl, with
those and neutral ones.
"""

import itertools
import json
import re
import sys
from pathlib import Path
from typing import Iterator

from phrases import EMOJI, NEUTRAL, OPENINGS, WORDS

Lessons = dict[str, str]  # The label of each text.

OPPOSITE = {"positive": "negative", "negative": "positive"}
NEGATIONS = {"not", "no", "t", "never", "cannot"}
FORMS = ("never", "not", "no", "wasn't", "never any")
EMOJI_CONTEXTS = 12
STRIPPED_PERIOD = 3  # One sentence in this many also makes a neutral lesson.


def read(path: Path) -> Lessons:
    rows = map(json.loads, path.read_text().splitlines())
    return {row["text"]: row["label"] for row in rows}


def write(lessons: Lessons, path: Path) -> None:
    path.write_text("".join(json.dumps({"text": text, "label": label}) + "\n"
                            for text, label in lessons.items()))


def listed(table: dict[str, str]) -> Lessons:
    return {word: label for label, words in table.items()
            for word in words.split()}


def negated(words: Lessons, common: set[str]) -> Lessons:
    """All negations give a word the same features, so most words need only one
    lesson. More would drown what the sentences say of "not" itself."""
    return {f"{negation} {word}": OPPOSITE[label]
            for word, label in words.items() if word.isalpha()
            for negation in FORMS[:None if word in common else 1]}


def in_context(emoji: Lessons, phrases: list[str]) -> Lessons:
    """An emoji has few features, and learns here to outweigh plain words."""
    contexts = itertools.cycle(phrases)
    return {f"{next(contexts)} {sign * (1 + i % 2)}": label
            for sign, label in emoji.items() for i in range(EMOJI_CONTEXTS)
            } | {f"{sign} {sign}": label for sign, label in emoji.items()}


def unrated(sentences: Lessons, rated: Lessons) -> Iterator[str]:
    """The sentences' words that state no opinion: singly, and as what is left
    of some sentences without the others."""
    for number, sentence in enumerate(sentences):
        words = [word for word in re.findall(r"\w+|[.,?']", sentence.lower())
                 if word not in rated]
        yield from (word for word in words
                    if word.isalnum() and word not in NEGATIONS)
        if (number % STRIPPED_PERIOD == 0 and len(words) > 3
                and NEGATIONS.isdisjoint(words)):
            yield " ".join(words)


def main() -> None:
    folder = Path(sys.argv[1])
    sentences = read(folder / "sentences.jsonl")
    words = (read(folder / "adjectives.jsonl") | read(folder / "words.jsonl")
             | listed(WORDS))
    emoji = listed(EMOJI)
    phrases = [one.strip() for one in NEUTRAL.split(";")]
    common = {*re.findall(r"\w+", " ".join(sentences).lower()),
              *listed(WORDS)}
    opinions = (sentences | words | negated(words, common) | emoji
                | in_context(emoji, phrases))
    write(opinions, folder / "opinions.jsonl")

    neutral = [f"{opening} {phrase}".strip()
               for opening in OPENINGS for phrase in phrases]
    neutral += unrated(sentences, words)
    write(dict.fromkeys(neutral, "neutral") | opinions,
          folder / "neutral.jsonl")


if __name__ == "__main__":
    main()
