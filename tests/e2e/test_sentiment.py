"""The built-in sentiment model, and models that start from another."""

import csv
import shutil
import subprocess

import pytest

import samples
from daemon import Daemon
from program import PROGRAM, ROOT

STARTER = "builtin:sentiment"


def test_it_reads_opinions_and_doubts_the_rest(tamis):
    def verdicts(*texts):
        return [(result["label"], result["status"]) for result in
                tamis.score("-", stdin="\n".join(texts), model=STARTER)]

    assert verdicts("Lovely staff", "Rude staff and terrible soup") == [
        ("positive", "sure"), ("negative", "sure")]
    assert {status for _, status in verdicts(
        "The train leaves from platform four", "Please send the report",
        "Flight 302 departs at noon", "这是一张桌子")} == {"unsure"}
    reviews = ROOT / "corpora/samples/reviews.csv"
    rows = list(csv.DictReader(reviews.read_text().splitlines()))
    right = [row["label"] == result["label"] for row, result
             in zip(rows, tamis.score(reviews, model=STARTER), strict=True)]
    assert sum(right) > 0.9 * len(rows)
    with Daemon(tamis, "-m", STARTER) as daemon:
        assert daemon.ask({"op": "score", "text": "Lovely staff"})[0][
            "label"] == "positive"


@pytest.mark.parametrize("model", [STARTER, STARTER + "-neutral"])
@pytest.mark.parametrize("cases", ["negation.tsv", "emoji.tsv"])
def test_it_reads_negation_and_emoji(tamis, model, cases):
    file = ROOT / "tests/data/cases" / cases
    [measured] = tamis.lines("eval", "-m", model, "--json", file)
    assert measured["accuracy"] > 0.9


def test_the_neutral_one_has_a_label_for_the_rest(tamis):
    assert [result["label"] for result in tamis.score(
        "-", model=STARTER + "-neutral", stdin="Lovely staff\nRude staff\n"
        "The office is on the second floor\nWe met them in April")] == [
            "positive", "negative", "neutral", "neutral"]


def test_the_users_lessons_decide_how_much_it_counts(tamis):
    # Here the starter is wrong about every opinion, and lacks the main label.
    def rows(name, numbers):
        kinds = [("negative", "pos"), ("positive", "neg"), ("other", "ham"),
                 ("other", "spam")]
        return tamis.write(name, "".join(
            f"{label}\t{samples.sentence(kind, number)}\n"
            for number in numbers for label, kind in kinds))

    assert tamis.info(STARTER)["recent_accuracy"] is None
    tamis("init", "-m", "model", "--from", STARTER)
    tamis("learn", "-m", "model", rows("few.tsv", range(15)))
    [measured] = tamis.lines("eval", "-m", "model", "--json",
                             rows("test.tsv", range(100, 150)))
    assert measured["accuracy"] > 0.95
    assert tamis.info()["recent_accuracy"] > 0.9
    [unknown] = tamis.score("-", stdin="这是")
    assert unknown["probabilities"]["other"] == pytest.approx(0.5, abs=0.05)


OPINIONS = {"I love it, wonderful": "positive", "Great value": "positive",
            "The staff were lovely": "positive", "It was awful": "negative",
            "The worst service": "negative", "A waste of money": "negative"}
IRONY = ["Great, the bus is late again", "Lovely, another hour on hold",
         "Thanks for losing my bag", "What a wonderful queue",
         "Best delay of my life", "I love paying twice"]
UNDERSTATEMENT = ["The ending killed me", "A wicked bass line",
                  "I cried all the way home", "Dangerously cheap",
                  "Sick shoes"]


@pytest.mark.parametrize("lessons", [
    {"negative": IRONY, "positive": UNDERSTATEMENT},
    {"negative": IRONY}, {"positive": UNDERSTATEMENT},
    {"refund": [f"I want the money for my order {n} back" for n in range(9)]}])
def test_a_few_corrections_leave_its_other_verdicts_alone(tamis, lessons):
    tamis("init", "-m", "model", "--from", STARTER)
    tamis("learn", "-m", "model", "-", stdin="".join(
        f"{label}\t{text}\n" for label in lessons for text in lessons[label]))
    tamis("rebuild", "-m", "model")
    results = tamis.score("--format", "lines", "-", stdin="\n".join(OPINIONS))
    assert [result["label"] for result in results] == list(OPINIONS.values())
    assert results[0]["status"] == "sure"


def test_a_copy_can_rename_its_labels_and_outlives_an_undo_by_time(tamis):
    tamis("init", "-m", "model", "--from", STARTER, "--map-label",
          "positive=good", "--map-label", "negative=bad")
    lessons = tamis.info()["lessons"]
    assert set(lessons) == {"bad", "good"}
    assert tamis.score("-", stdin="Lovely staff")[0]["label"] == "good"
    tamis("learn", "-m", "model", "-", stdin="positive\tfine\nbad\tpoor\n")
    tamis("forget", "-m", "model", "--since", "2020-01-01")
    assert tamis.info()["lessons"] == lessons


def test_it_guesses_with_no_labels(tamis):
    # The made-up words come with opinions, and so take on their meaning.
    tamis("init", "-m", "model", "--from", STARTER)
    tamis("learn", "-m", "model", "--unlabelled", "-", stdin="\n".join(
        f"{samples.sentence(kind, number, 6)} {word}" for number in range(100)
        for kind, word in (("pos", "zxqv"), ("neg", "kjwq"))))
    assert [result["label"] for result in tamis.score(
        "-", stdin="zxqv\nkjwq")] == ["positive", "negative"]
    expected = tamis.score("-", stdin="zxqv staff")
    tamis("export", "-m", "model", "whole")
    tamis("export", "-m", "model", "--weights", "weights")
    for model in ("whole", "weights"):
        assert tamis.score("-", stdin="zxqv staff", model=model) == expected


def test_a_model_starts_from_it_and_can_shed_it(tamis):
    done = tamis("init", "-m", "model", "--from", STARTER, "--priors=uniform")
    assert "with the labels negative, positive" in done.err
    assert tamis.info()["options"]["priors"] == "uniform"
    lessons = tamis.info(STARTER)["lessons"]
    tamis("merge", "-m", "model", STARTER)
    assert tamis.info()["lessons"] == lessons

    # Few lessons among many, but enough to teach a label of their own.
    tamis("learn", "-m", "model", "--label", "neutral", "-", stdin="\n".join(
        samples.sentence("ham", number) for number in range(20)))
    digest = tamis.info()["digest"]
    tamis("rebuild", "-m", "model")
    assert tamis.info()["digest"] == digest
    texts = samples.sentence("ham", 99) + "\nLovely staff"
    assert [result["label"] for result in tamis.score("-", stdin=texts)] == [
        "neutral", "positive"]
    tamis("forget", "-m", "model", "--batch", "starter")
    assert tamis.info()["lessons"] == {"neutral": 20}


@pytest.mark.parametrize("labels, told", [
    (("neg", "pos"), True), (("0", "1"), True),
    (("negative", "mixed"), False), (("Negative", "Positive"), False)])
def test_other_names_for_its_labels_are_noticed(tamis, labels, told):
    tamis("init", "-m", "model", "--from", STARTER)
    done = tamis("learn", "-m", "model", "-",
                 stdin="{}\tawful food\n{}\tlovely food\n".format(*labels))
    assert ("--map-label" in done.err) == told
    assert ("--map-label" in str(tamis.info()["warnings"])) == told


def test_the_accuracy_is_the_same_if_it_comes_after_the_lessons(tamis):
    file = ROOT / "corpora/samples/reviews.csv"
    tamis("init", "-m", "first", "--from", "builtin:sentiment")
    for model in "first", "last":
        tamis("learn", "-m", model, file)
    tamis("merge", "-m", "last", "builtin:sentiment")
    assert (tamis.info("last")["recent_accuracy"]
            == tamis.info("first")["recent_accuracy"] > 0.5)


def test_a_model_starts_from_another_or_its_export(tamis):
    samples.learn_reviews(tamis)
    tamis("export", "-m", "model", "whole")
    for source in ("model", "whole"):
        tamis("init", "-m", f"{source}-copy", "--from", source)
        assert tamis.info(f"{source}-copy")["digest"] == tamis.info()["digest"]
    assert "'tamis merge' adds" in tamis(
        "init", "-m", "model", "--from", STARTER, code=None).err
    assert tamis.info()["lessons"] == {"neg": 60, "pos": 60}


@pytest.mark.parametrize("command, message", [
    (f"learn -m {STARTER} --label positive -", "only read"),
    (f"init -m {STARTER}", "only read"),
    (f"import -m {STARTER} {STARTER}", "only read"),
    ("learn -m builtin:sentimental --label a -", "the built-in models are"),
    (f"init -m new --from {STARTER} --ngrams 1", "fixed when"),
    ("init -m new --from nowhere", "nowhere")])
def test_a_mistake_leaves_nothing_behind(tamis, command, message):
    done = tamis(*command.split(), stdin="text", code=None)
    assert done.returncode != 0 and message in done.err
    assert not list(tamis.folder.iterdir())


def test_a_program_without_it_says_where_it_looked(tmp_path):
    done = subprocess.run(
        [shutil.copy(PROGRAM, tmp_path), "info", "-m", STARTER],
        capture_output=True, text=True)
    assert done.returncode != 0
    assert str(tmp_path / "builtin/sentiment.tamis") in done.stderr
