"""The tests import the built package, and share the program's test helpers."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/e2e"))
from program import BUILD, Tamis  # noqa: E402

sys.path.insert(0, str(BUILD / "python"))


@pytest.fixture
def tamis(tmp_path, monkeypatch):
    """Runs the program in an empty folder, which is also the test's."""
    monkeypatch.chdir(tmp_path)
    return Tamis(tmp_path)
