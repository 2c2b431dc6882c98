"""The commands and programs in the manual's pages, as they stand there."""

import re
import subprocess

import pytest

from program import BUILD, ROOT


@pytest.fixture
def follow(tamis, capsys):
    """Runs a page's shell blocks, then its Python, and returns both outputs.
    """
    for name, place in (("build", BUILD), ("corpora", ROOT / "corpora")):
        (tamis.folder / name).symlink_to(place)

    def run(page):
        text = (ROOT / "docs" / page).read_text()
        shell, python = (
            "".join(re.findall(f"```{name}\n(.*?)```", text, re.S))
            for name in ("sh", "python"))
        output = subprocess.check_output(
            ["bash", "-e", "-o", "pipefail", "-c", shell], text=True)
        exec(python, {})
        return output, capsys.readouterr().out

    return run


def test_python(follow, tamis):
    lines = follow("python.md")[1].splitlines()
    assert float(lines[0]) > 0.8
    assert lines[2].startswith("positive 0.9")
    assert lines[-1] == "cherry"
    assert tamis.info("reviews.tamis")["lessons"] == {
        "negative": 60, "positive": 60}
    assert tamis.info("reviews")["lessons"] == {}


def test_readme(follow, capsys):
    readme = (ROOT / "README.md").read_text()
    exec(re.search("```python\n(.*?)```", readme, re.S)[1], {})
    assert capsys.readouterr().out == "['negative']\n"


def test_sentiment(follow, tamis):
    shell, python = follow("sentiment.md")
    assert "1\tpositive\t" in shell
    assert "label='positive'" in python
    assert tamis.info("mine")["lessons"]["positive"] == (
        tamis.info("builtin:sentiment")["lessons"]["positive"] + 60)


def test_tutorial(follow, tamis):
    shell, python = follow("tutorial.md")
    for output, steps in ((shell, 3), (python, 2)):
        accuracies = list(map(float, re.findall(r"^ +accuracy +([\d.]+)",
                                                output, re.M)))
        assert len(accuracies) == steps
        assert 0.75 < accuracies[0] < accuracies[-1] < 0.97
    assert "has learned" not in shell  # Nothing that is held out is a lesson.
    for model in ("mine", "mine.tamis"):
        info = tamis.info(model)
        assert info["documents"] - info["starter_lessons"] == 60
        assert sum(info["guessing"]["guesses"].values()) > 400
