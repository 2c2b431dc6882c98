"""The commands and programs in the manual's pages, as they stand there."""

import re
import subprocess

import pytest

from daemon import Daemon
from program import BUILD, ROOT


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return "".join(re.findall(f"```{language}\n(.*?)```", text, re.S))


def run_shell(script):
    return subprocess.check_output(
        ["bash", "-e", "-o", "pipefail", "-c", script], text=True)


@pytest.fixture
def follow(tamis, capsys):
    """Runs a page's shell blocks, then its Python, and returns both outputs.
    """
    for name, place in (("build", BUILD), ("corpora", ROOT / "corpora")):
        (tamis.folder / name).symlink_to(place)

    def run(page, before=""):
        output = run_shell(blocks(page, "sh"))
        exec(before + blocks(page, "python"), {})
        return output, capsys.readouterr().out

    return run


def test_programmer(follow, tamis, capsys):
    exec(blocks("programmer.md", "python"), {})
    accuracy, predicted, wrong, right = capsys.readouterr().out.splitlines()
    assert float(accuracy) > 0.9
    assert (predicted, wrong) == ("['negative']", "negative")
    assert right.startswith("positive 0.9") and right.endswith(" sure")
    with Daemon(tamis, "-m", "reviews") as daemon:
        replies = run_shell(blocks("programmer.md", "sh").replace(
            ":7830", f":{daemon.port}"))
    assert re.search('"label":"positive".*"outcome":"learned".*'
                     '"outcome":"forgotten"', replies, re.S)
    assert tamis.info("reviews")["lessons"] == {"negative": 60, "positive": 60}


def test_python(follow, tamis):
    first_steps = blocks("programmer.md", "python")
    lines = follow("python.md", first_steps)[1].splitlines()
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
