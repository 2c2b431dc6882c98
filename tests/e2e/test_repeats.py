"""Rows as real exports have them: repeated, blank, weighted and lopsided."""

import json
import math
import random
import statistics
import subprocess

import pytest

from program import ROOT
from samples import sentence


def tsv(rows):
    return "".join(f"{label}\t{text}\n" for label, text in rows)


def learn(tamis, rows, *words, model="model"):
    return tamis("learn", "-m", model, *words,
                 tamis.write("rows.tsv", tsv(rows))).err


def probabilities(tamis, text, model="model"):
    result, = tamis.score("-", stdin=text + "\n", model=model)
    return result["probabilities"]


def reviews(count):
    return [(label, f"{sentence(label, n)} {n}") for n in range(count)
            for label in ("pos", "neg")]


@pytest.fixture(scope="module")
def sentences():
    """Real opinions, in three parts to learn and one to test on."""
    subprocess.run([ROOT / "corpora/fetch.py"], check=True)
    rows = [(row["label"], " ".join(row["text"].split())) for row in map(
        json.loads, (ROOT / "corpora/data/sentences.jsonl").open())]
    random.Random(1).shuffle(rows)
    return rows[750:], rows[:750]


def measure(tamis, train, test, *words):
    return tamis.lines(
        "eval", "--json", *words, "--test", tamis.write("test.tsv", tsv(test)),
        tamis.write("train.tsv", tsv(train)))[0]


def test_accuracy_has_a_floor(tamis, sentences):
    report = measure(tamis, *sentences)
    assert report["accuracy"] > 0.84
    assert report["calibration_error"] < 0.05
    textbook = measure(tamis, *sentences, "--kind", "multinomial")
    assert report["accuracy"] > textbook["accuracy"]


def test_a_corpus_learned_five_times_over_is_no_surer(tamis, sentences):
    train, test = sentences
    once, often = measure(tamis, train, test), measure(tamis, train * 5, test)
    for figure in ("accuracy", "calibration_error"):
        assert often[figure] == pytest.approx(once[figure], abs=0.002)


def test_the_textbook_kinds_hold_out_copies_together(tamis, sentences):
    train, test = sentences
    report = measure(tamis, train * 5, test, "--kind", "multinomial")
    assert report["calibration_error"] < 0.05


def test_retirement_keeps_what_a_random_part_would(tamis, sentences):
    train, test = ([row for n, row in enumerate(rows)
                    if row[0] == "positive" or n % 5 == 0]
                   for rows in sentences)
    learn(tamis, sorted(train), "--max-disk", "250K")
    lessons = tamis.info()["lessons"]
    assert sum(lessons.values()) < len(train) / 2
    assert lessons["negative"] / sum(lessons.values()) == pytest.approx(
        sum(label == "negative" for label, _ in train) / len(train), abs=0.01)
    kept = tamis.lines("eval", "--json", "-m", "model",
                       tamis.write("test.tsv", tsv(test)))[0]
    part = measure(tamis, train[:sum(lessons.values())], test)
    assert kept["accuracy"] > part["accuracy"] - 0.02


def test_a_frequent_text_gets_the_shares_of_its_labels(tamis):
    learn(tamis, reviews(100) + [("pos", "Fine")] * 45 + [("pos", "fine")] * 45
          + [("neg", "fine")] * 12)
    assert probabilities(tamis, "FINE")["pos"] == pytest.approx(0.88, abs=0.02)
    # Later lessons count at once, and can be taken back exactly.
    before = tamis.info()["digest"], probabilities(tamis, "fine")
    for _ in range(3):
        tamis("learn", "-m", "model", "--label", "neg", "-", stdin="fine\n")
    assert 0.84 < probabilities(tamis, "fine")["pos"] < 0.87
    for _ in range(3):
        tamis("forget", "-m", "model", "-", stdin="fine\n")
    assert (tamis.info()["digest"], probabilities(tamis, "fine")) == before


def test_the_other_copies_stay_when_one_is_forgotten(tamis):
    learn(tamis, reviews(200))
    for batch in ("first", "second"):
        tamis("learn", "-m", "model", "--batch", batch, "--label", "neg", "-",
              stdin="xylophone quartet\n")
    tamis("rebuild", "-m", "model")
    taught = probabilities(tamis, "a xylophone")
    tamis("forget", "-m", "model", "--batch", "first")
    assert probabilities(tamis, "a xylophone") == pytest.approx(taught,
                                                                abs=0.01)
    features = tamis.info()["features"]
    tamis("forget", "-m", "model", "--batch", "second")
    assert tamis.info()["features"] < features


@pytest.mark.parametrize("kind", ["corrected", "multinomial", "complement"])
def test_a_text_with_nothing_familiar_gets_the_labels_shares(tamis, kind):
    learn(tamis, [row for n, row in enumerate(reviews(90))
                  if row[0] == "pos" or n < 20], "--kind", kind)
    for result in tamis.score(
            tamis.write("new.jsonl", '{"text": ""}\n{"text": "qq"}\n')):
        assert (result["label"], result["status"]) == ("pos", "unsure")
        assert result["probabilities"] == pytest.approx(
            {"neg": 0.1, "pos": 0.9})


def test_blank_texts_are_left_out_and_counted(tamis):
    rows = "label,text\n" + "".join(
        f"{label},{text}\n" for label, text in reviews(10)
    ) + 'pos,\nneg," "\nother,\u200b\n'
    said = tamis("learn", "-m", "model", tamis.write("a.csv", rows)).err
    assert "3 blank" in said
    assert tamis.info()["lessons"] == {"neg": 10, "pos": 10}
    assert "is skipped" in tamis("learn", "-m", "model", "a.csv").err


@pytest.mark.parametrize("kind", ["corrected", "multinomial", "bernoulli"])
def test_weight_n_is_n_copies(tamis, kind):
    rng = random.Random(1)
    rows = [(rng.choice([label, label, "pos"]), text, rng.choice([0, 1, 1, 4]))
            for label, text in reviews(150)]
    tamis("learn", "-m", "model", "--kind", kind, "--weight-column", "n",
          tamis.write("a.csv", "label,text,n\n" + "".join(
              f"{label},{text},{n}\n" for label, text, n in rows)))
    learn(tamis, [(label, text) for label, text, n in rows for _ in range(n)],
          "--kind", kind, model="copies")
    probe = tamis.write("new.tsv", tsv(reviews(160)[280:]))
    member = "probabilities" if kind == "corrected" else "posteriors"
    for ours, theirs in zip(tamis.score(probe),
                            tamis.score(probe, model="copies"), strict=True):
        assert ours[member] == pytest.approx(theirs[member], abs=1e-3)


def test_rows_that_weigh_next_to_nothing_teach_next_to_nothing(tamis):
    rows = [(*row, 1) for row in reviews(100)] + [
        ("pos", text + " again", 1e-4) for _, text in reviews(45)[1::2]]
    tamis("learn", "-m", "model", "--weight-column", "n", tamis.write(
        "a.csv", "label,text,n\n" + "".join("%s,%s,%g\n" % r for r in rows)))
    learn(tamis, reviews(100), model="clean")
    assert probabilities(tamis, "dull awful") == pytest.approx(
        probabilities(tamis, "dull awful", "clean"), abs=0.005)


def test_a_weight_on_a_whole_label_multiplies_its_odds(tamis, sentences):
    train, test = sentences
    favoured = train[0][0]
    learn(tamis, train, model="plain")
    learn(tamis, train + [row for row in train if row[0] == favoured] * 4)

    def log_odds(model):
        shares = [result["probabilities"][favoured] for result in tamis.score(
            tamis.write("test.tsv", tsv(test)), model=model)]
        return [math.log(p / (1 - p)) for p in shares]

    # Far from the boundary, calibration flattens any change.
    moves = [after - before for before, after
             in zip(log_odds("plain"), log_odds("model")) if -2 < before < 0]
    assert statistics.median(moves) == pytest.approx(math.log(5), rel=0.25)
