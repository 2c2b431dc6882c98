#!/usr/bin/env python3
"""Checks that Tamis reads other parsers' test files as they expect.

FOLDER holds mime/ (messages from mail-parser, each with its JSON, and
CPython's msg_*.txt), mbox/ (MimeKit's mailboxes) and csv/ (csv-spectrum's
csvs/ and json/).
"""

import argparse
import html
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

MAILBOXES = {"content-length": 29, "issue1189": 4, "simple": 3, "unmunged": 2}
# Its JSON disagrees with its CSV.
BAD_REFERENCES = {"location_coordinates"}
# Of alternatives in plain text, mail-parser lists all. Clients show the last.
LAST_ALTERNATIVES = {"thirdparty/000": "eh", "thirdparty/001": "hello world",
                     "thirdparty/008": "submsg hello world sub2 text2 another"}
MARKUP = re.compile(r"<(style|title).*?</\1>|<!--.*?-->|<[^>]*>", re.S | re.I)


class Tamis:
    def __init__(self, program: Path) -> None:
        self.program = program

    def lines(self, *words: str | Path, stdin: str = "") -> list[Any]:
        done = subprocess.run([self.program, *words], input=stdin.encode(),
                              stdout=subprocess.PIPE, check=True)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def features(self, *words: str | Path, stdin: str = "") -> set[str]:
        """Those of one document, with each header's words made bare."""
        [line] = self.lines("tokens", "--ngrams", "1", "--profile", "mail",
                            *words, stdin=stdin)
        return {name.removeprefix("subject:") for name in line["features"]}

    def words(self, text: str) -> set[str]:
        found = self.features("--format", "lines", "-",
                              stdin=" ".join(text.split()) + "\n")
        return {word for word in found if word.isalnum()}


def expected_texts(message: Any) -> Iterator[str]:
    """The subject and text that a client shows, by mail-parser's account."""
    for header in message["parts"][0]["headers"]:
        if header["name"] == "subject" and "Text" in header["value"]:
            yield header["value"]["Text"]
    for place, part in enumerate(message["parts"]):
        body = part["body"]
        if "Text" in body and place in message["html_body"]:
            yield body["Text"]
        elif "Html" in body and place in message["html_body"]:
            yield html.unescape(MARKUP.sub(" ", body["Html"]))
        elif "Message" in body and not is_attachment(part):
            yield from expected_texts(body["Message"])


def is_attachment(part: Any) -> bool:
    return any(header["name"] == "content_disposition"
               and header["value"]["ContentType"]["c_type"] == "attachment"
               for header in part["headers"])


def check_message(tamis: Tamis, path: Path) -> str:
    found = tamis.features("--format", "mail", path)
    reference = path.with_suffix(".json")
    if not reference.exists():
        return "" if found else "no features"
    texts = expected_texts(json.loads(reference.read_bytes()))
    text = LAST_ALTERNATIVES.get(f"{path.parent.name}/{path.stem}")
    missing = tamis.words(text or " ".join(texts)) - found
    return f"lacks {sorted(missing)}" if missing else ""


def check_mailbox(tamis: Tamis, path: Path) -> str:
    count = len(tamis.lines("tokens", path))
    expected = MAILBOXES[path.name.split(".")[0]]
    return "" if count == expected else f"{count} messages, not {expected}"


def check_table(tamis: Tamis, path: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model")
        subprocess.run([tamis.program, "init", "-m", model], check=True,
                       capture_output=True)
        rows = tamis.lines("score", "-m", model, "--output", "jsonl",
                           "--keep-columns", "--header", "--text-column", "1",
                           path)
    if path.stem in BAD_REFERENCES:
        return "" if len(rows) == 1 else f"{len(rows)} rows, not 1"
    expected = json.loads(
        (path.parents[1] / "json" / f"{path.stem}.json").read_bytes())
    # A line break in a cell is LF, whatever the file's line ends.
    expected = [{name: cell.replace("\r\n", "\n")
                 for name, cell in row.items()} for row in expected]
    found = [{name: row.get(name) for name in expected[0]} for row in rows]
    return "" if found == expected else f"gives {found}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--program", type=Path,
                        default=Path(__file__).parents[1] / "build/tamis")
    arguments = parser.parse_args()
    tamis = Tamis(arguments.program)
    failed = False
    for pattern, check in (("mime/*/*.eml", check_message),
                           ("mime/*/msg_*.txt", check_message),
                           ("mbox/*.mbox.txt", check_mailbox),
                           ("csv/csvs/*.csv", check_table)):
        problems = {path: check(tamis, path)
                    for path in sorted(arguments.folder.glob(pattern))}
        for path, problem in problems.items():
            if problem:
                print(f"{path}: {problem}")
        passed = sum(not problem for problem in problems.values())
        print(f"{pattern}: {passed} of {len(problems)} read as expected")
        failed |= not problems or passed < len(problems)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
