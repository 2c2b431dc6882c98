"""What eval says about the data."""

import random

import pytest

from program import ROOT
from samples import COMMON, WORDS, learn_reviews, reviews, sentence
from test_eval import IMBALANCED, RARE, evaluate

CASES = ROOT / "tests/data/cases"


def warned(result, words):
    return any(words in warning for warning in result["warnings"])


def test_blank_texts_are_left_out_and_counted(tamis):
    result = evaluate(tamis, "--folds", 5, CASES / "blank-texts.csv")
    assert (result["blank"], result["documents"]) == (94, 20)
    assert "texts are blank" in tamis(
        "eval", "--online", tamis.write("a.tsv", "a\t \n" * 9), code=65).err


def test_copies_give_no_accuracy_on_new_texts(tamis):
    result = evaluate(tamis, "--folds", 5, CASES / "duplicates-in-folds.csv")
    assert result["copies"] == 240 and result["repeated"] > 280
    assert result["accuracy_on_new"] is None
    assert warned(result, "say nothing of new ones")


@pytest.mark.parametrize("method", ["test", "stored", "online"])
def test_the_figures_on_new_texts_are_those_of_a_file_of_them(tamis, method):
    rng = random.Random(1)
    rows = [f"{rng.choice('aab')}\tw{rng.getrandbits(40):x} x{number % 9}\n"
            for number in range(300)]
    tamis.write("train.tsv", "".join(rows[:200]))
    tamis.write("new.tsv", "".join(rows[200:]))
    tamis.write("mixed.tsv", "".join(rows[200:] + rows[:150]))
    tamis("learn", "-m", "model", "train.tsv")
    words = {"test": ("train.tsv", "--test"), "stored": ("-m", "model"),
             "online": ("--online", "train.tsv")}[method]
    new, mixed = (evaluate(tamis, *words, name)
                  for name in ("new.tsv", "mixed.tsv"))
    assert (new["repeated"], mixed["repeated"]) == (0, 150)
    assert mixed["accuracy_on_new"] == new["accuracy"] < mixed["accuracy"]
    assert (mixed["labels"]["b"]["recall_on_new"]
            == new["labels"]["b"]["recall"])
    assert warned(mixed, "the recall of 'b' is")
    assert not warned(new, "has learned")


def test_conflicting_labels_are_counted(tamis):
    result = evaluate(tamis, "--folds", 2, tamis.write(
        "a.tsv", reviews(range(47)) + "pos\tso so\nneg\tSo  so\npos\tso so\n"
        "pos\tfine\npos\tfine\npos\tFine\n"))
    assert (result["copies"], result["conflicting"]) == (4, 1)
    assert warned(result, "more than 99.0%")


@pytest.mark.parametrize("words", [("-m", "model"), ("reviews.tsv", "--test")])
def test_labels_that_are_not_the_models(tamis, words):
    learn_reviews(tamis)
    tamis.write("a.tsv", reviews(range(70, 80)).replace("pos\t", "1\t")
                .replace("neg\t", "0\t"))
    [warning] = evaluate(tamis, *words, "a.tsv")["warnings"]
    assert "'0', '1'. The model has 'neg', 'pos'" in warning


@pytest.mark.parametrize("rows, helps", [
    (RARE, True), (IMBALANCED, False),
    ("x,label\n" + "u,a\nv,b\n" * 100 + "u,c\nv,c\n" * 4, False)],
    ids=["rare", "alike", "unmarked"])
def test_uniform_priors_are_advised_only_where_they_help(tamis, rows, helps):
    words = ("--folds", 4, "--kind", "table", tamis.write("a.csv", rows))
    before = evaluate(tamis, *words)
    after = evaluate(tamis, *words, "--priors", "uniform")
    assert warned(before, "never found")
    assert warned(before, "--priors uniform") == helps
    assert (after["macro_f1"] > before["macro_f1"] + 0.02) == helps


def test_top_features_are_not_the_words_of_longer_texts(tamis):
    rows = "".join(f"neg\t{sentence('neg', number, 14)}\n"
                   f"pos\t{sentence('pos', number, 4)}\n"
                   for number in range(400))
    result = evaluate(tamis, "--split", 0.5, "--top", len(COMMON),
                      tamis.write("a.tsv", rows))
    for label, features in result["top_features"].items():
        assert {one["feature"] for one in features} == set(WORDS[label])


@pytest.mark.parametrize("command", [
    ("eval", "--folds", 2), ("eval", "--online"),
    ("tune", "--folds", 2, "--kind", "corrected", "--alpha", 1)])
def test_lessons_that_retire_are_counted(tamis, command):
    words = (*command, tamis.write("a.tsv", reviews(range(1000))))
    assert tamis.lines(*words, "--json")[0]["retired"] == 0
    words += ("--max-memory", "256K")
    retired = tamis.lines(*words, "--json")[0]["retired"]
    done = tamis(*words)
    assert retired > 0 and f"{retired} lessons retired" in done.out + done.err
