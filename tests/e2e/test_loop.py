"""The analyst's loop: suggest, learn, measure, and find wrong labels."""

import base64
import csv
import json
import random

import samples
from daemon import Daemon


def suggest(tamis, top, *words, model="model"):
    return tamis.lines("suggest", "-m", model, "--top", top, "--output",
                       "jsonl", *words)


def noisy(count, seed):
    """Labels and texts, of which some are easy and some are toss-ups."""
    rng = random.Random(seed)
    for _ in range(count):
        words = [rng.randrange(-150, 150) for _ in range(6)]
        label = "pos" if sum(words) + rng.gauss(0, 30) > 0 else "neg"
        yield label, " ".join(f"w{word // 3 + 100}" for word in words)


def tsv(rows):
    return "".join(f"{label}\t{text}\n" for label, text in rows)


def test_suggest_never_picks_a_lesson_a_blank_or_a_copy(tamis):
    tamis("learn", "-m", "model", tamis.write(
        "a.csv", "id,text,label\nx,known one,a\ny,known two,b\n"))
    tamis.write("b.txt", "known one\nnew\n\nnew\n known two\nother\n")
    picks = suggest(tamis, 9, "--keep-columns", "b.txt")
    assert sorted((pick["id"], pick["text"]) for pick in picks) == [
        ("2", "new"), ("6", "other")]
    tamis("export", "-m", "model", "whole")
    assert len(suggest(tamis, 9, "b.txt", model="whole")) == 2
    tamis("forget", "-m", "model", "--id", "x")
    assert len(suggest(tamis, 9, "b.txt")) == 3
    tamis("export", "-m", "model", "--weights", "weights")
    assert len(suggest(tamis, 9, "b.txt", model="weights")) == 4


def test_suggested_lessons_leave_the_model_honest(tamis):
    pool = list(noisy(6000, seed=1))
    tamis.write("pool.txt", "".join(text + "\n" for _, text in pool))
    tamis("init", "-m", "model")
    for _ in range(6):
        picks = suggest(tamis, 100, "pool.txt")
        tamis("learn", "-m", "model", tamis.write(
            "next.tsv", tsv(pool[int(pick["id"]) - 1] for pick in picks)))
    assert sum(pick["probability"] < 0.7 for pick in picks) >= 60
    [figures] = tamis.lines("eval", "-m", "model", "--json", tamis.write(
        "test.tsv", tsv(noisy(3000, seed=2))))
    # Chance alone moves these by about 0.03, with 240 random picks.
    assert figures["calibration_error"] < 0.07
    # Held-out lessons meet a smaller model, so the figure is on the low side.
    assert 0.72 < tamis.info()["recent_accuracy"] < figures["accuracy"] + 0.05


def test_few_lessons_of_many_labels_are_judged_fairly(tamis):
    rng = random.Random(1)

    def rows(count):
        return tsv((f"topic{label}", " ".join(
            f"w{rng.randrange(12) + 8 * label}" if rng.random() < 0.3
            else f"common{rng.randrange(30)}" for _ in range(8)))
            for label in rng.choices(range(60), k=count))

    tamis("learn", "-m", "model", tamis.write("train.tsv", rows(600)))
    [figures] = tamis.lines("eval", "-m", "model", "--json",
                            tamis.write("test.tsv", rows(3000)))
    assert abs(tamis.info()["recent_accuracy"] - figures["accuracy"]) < 0.06
    assert figures["calibration_error"] < 0.06


def test_the_daemon_suggests_what_the_command_does(tamis):
    samples.learn_reviews(tamis)
    file = tamis.write("a.tsv", samples.reviews(range(50, 150)))
    request = {"op": "suggest", "top": 20, "file_name": "a.tsv",
               "file_base64": base64.b64encode(file.read_bytes()).decode()}
    with Daemon(tamis, "-m", "model") as daemon:
        reply, index = daemon.ask(request, request | {"file_name": "index"})
    assert [(one["id"], one["text"]) for one in reply["suggestions"]] == [
        (one["id"], one["text"])
        for one in suggest(tamis, 20, "--keep-columns", file)]
    assert "other files" in index["reason"]


def test_a_stored_model_is_measured_as_it_is(tamis):
    tamis.write("train.tsv", tsv(noisy(300, seed=1)) + "rare\tzzyzx\n")
    tamis.write("test.tsv", tsv(noisy(200, seed=2)))
    tamis("learn", "-m", "model", "train.tsv")
    digest = tamis.info()["digest"]
    [stored] = tamis.lines("eval", "-m", "model", "--json", "--report",
                           "a.html", "test.tsv")
    [fresh] = tamis.lines("eval", "--json", "--test", "test.tsv", "train.tsv")
    for figure in ("confusion", "accuracy", "log_loss", "warnings"):
        assert stored[figure] == fresh[figure]
    assert tamis.info()["digest"] == digest
    assert "learned 301 of these 301" in tamis(
        "eval", "-m", "model", "train.tsv").out
    tamis("eval", "-m", "model", "--ngrams", 1, "test.tsv", code=64)


def test_predictions_and_the_report_find_a_wrong_label(tamis):
    rows = samples.reviews(range(40)) + "neg\tlovely superb warm great\n"
    tamis.write("a.tsv", rows)
    command = ("eval", "--folds", 4, "--predictions")
    for _ in range(2):
        tamis(*command, "out.csv", "--report", "a.html", "a.tsv")
    with (tamis.folder / "out.csv").open() as file:
        results = list(csv.DictReader(file))
    assert [(one["id"], one["true_label"]) for one in results] == [
        (str(number + 1), row[:3])
        for number, row in enumerate(rows.splitlines())]
    worst = min(results, key=lambda one: float(one["true_probability"]))
    assert (worst["id"], worst["label"]) == ("81", "pos")
    assert "<td>81</td>" in (tamis.folder / "a.html").read_text().split(
        "likeliest wrong labels")[1]
    tamis(*command, "out.jsonl", "a.tsv")
    last = json.loads((tamis.folder / "out.jsonl").read_text().split("\n")[80])
    assert last["true_probability"] == float(worst["true_probability"])
    tamis(*command, "a.tsv", "a.tsv", code=73)
    assert (tamis.folder / "a.tsv").read_text() == rows


def test_the_most_probable_labels_in_every_format(tamis):
    tamis("learn", "-m", "model", tamis.write("a.tsv", tsv(
        (label, samples.sentence(label, number))
        for label in samples.WORDS for number in range(20))))
    tamis.write("a.csv", "text,label_2\nlottery prize dull,kept\n")
    [result] = tamis.score("--top", 3, "a.csv")
    ranked = sorted(result["probabilities"].items(), key=lambda one: -one[1])
    assert [tuple(one.values()) for one in result["top"]] == ranked[:3]
    [row] = csv.DictReader(tamis(
        "score", "-m", "model", "--top", 5, "--output", "csv",
        "--keep-columns", "a.csv").out.splitlines())
    assert [(row[f"label{rank}"], row[f"probability{rank}"])
            for rank in ("", "_2", "_3", "_4", "_5")] == [
        (label, f"{share:.6f}") for label, share in ranked] + [("", "")]
    assert row["input_label_2"] == "kept"
