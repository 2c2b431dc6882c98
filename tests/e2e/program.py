"""The built program, as the tests run it."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TAMIS_BUILD", ROOT / "build"))
PROGRAM = BUILD / "tamis"
SANITIZE = os.environ.get("TAMIS_SANITIZE", "")


def require(condition, reason):
    """Skips a test that cannot run here. In CI every test has to run."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


class Tamis:
    def __init__(self, folder):
        self.folder = Path(folder)

    def __call__(self, *words, stdin=b"", code=0, env=None):
        """Runs one command, and checks its exit code unless that is None."""
        done = subprocess.run(
            [PROGRAM, *map(str, words)], cwd=self.folder, capture_output=True,
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            env={**os.environ, **(env or {})}, timeout=300)
        done.out = done.stdout.decode(errors="replace")
        done.err = done.stderr.decode(errors="replace")
        assert code is None or done.returncode == code, done.err
        return done

    def lines(self, *words, **options):
        """The JSON lines that a command prints."""
        return [json.loads(line)
                for line in self(*words, **options).stdout.splitlines()]

    def info(self, model="model"):
        return self.lines("info", "-m", model, "--json")[0]

    def score(self, *words, model="model", **options):
        return self.lines("score", "-m", model, "--output", "jsonl", *words,
                          **options)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content.encode() if isinstance(content, str) else content)
        return path
