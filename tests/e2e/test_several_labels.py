"""--multi-label, from every kind of file and through every command."""

import csv
import io
import json
import random

import pytest

from program import ROOT
from samples import COMMON
from test_eval import Page, evaluate
from test_exports import save

TOPICS = {"billing": "invoice charged refund price fee".split(),
          "delivery": "parcel late courier lost box".split(),
          "login": "password locked account reset code".split()}


def tickets(count, seed=1, noise=0):
    """Texts with up to three labels, and some with none."""
    rng = random.Random(seed)
    rows = []
    for number in range(count):
        labels = [label for label in TOPICS if rng.random() < 0.4]
        words = rng.choices(COMMON, k=4) + [f"n{seed}x{number}"]
        for label in TOPICS:
            if (label in labels) != (rng.random() < noise):
                words += rng.sample(TOPICS[label], 2)
        rows.append((" ".join(rng.sample(words, len(words))), labels))
    return rows


def as_csv(tamis, rows, write=",".join, name="a.csv"):
    return save(tamis, name, [("text", "label")] + [
        (text, write(labels)) for text, labels in rows])


def as_columns(tamis, rows, yes, no, name="a.csv"):
    save(tamis, name, [("text", *TOPICS)] + [
        (text, *(yes if label in labels else no for label in TOPICS))
        for text, labels in rows])
    return [name] + [f"--label-column={label}" for label in TOPICS]


def as_json(tamis, rows):
    return tamis.write("a.json", json.dumps(rows))


def learn(tamis, *words, model="model", **options):
    return tamis("learn", "-m", model, "--multi-label", *words, **options)


FORMS = {
    "spaces": lambda t, rows: [as_csv(t, rows, lambda a: " , ".join(a[::-1]))],
    "separator": lambda t, rows: [as_csv(t, rows, "||".join),
                                  "--label-separator", "||"],
    "pandas": lambda t, rows: [as_csv(t, rows, repr)],
    "numpy": lambda t, rows: [as_csv(t, rows,
                                     lambda a: repr(a).replace(",", ""))],
    "label-studio": lambda t, rows: [
        as_csv(t, rows, lambda a: json.dumps({"choices": a}))],
    "workbook": lambda t, rows: [as_csv(t, rows, name="a.xlsx")],
    "columns": lambda t, rows: as_columns(t, rows, 1, 0),
    "floats": lambda t, rows: as_columns(t, rows, 1.0, None),
    "truths": lambda t, rows: as_columns(t, rows, True, False, "a.xlsx"),
    "json": lambda t, rows: [as_json(t, [
        {"text": text, "label": labels} for text, labels in rows])],
    "path": lambda t, rows: ["--label-column", "tags.*.name", as_json(t, [
        {"text": text, "tags": [{"name": label} for label in labels * 2]}
        for text, labels in rows])],
    "json-keys": lambda t, rows: as_columns(t, [], 1, 0)[1:] + [as_json(t, [
        {"text": text} | {label: label in labels for label in TOPICS}
        for text, labels in rows])],
    "fasttext": lambda t, rows: ["--format=fasttext", t.write("a.txt", "".join(
        "".join(f"__label__{label} " for label in labels) + text + "\n"
        for text, labels in rows))],
    "tsv": lambda t, rows: [t.write("a.tsv", "".join(
        f"{','.join(labels)}\t{text}\n" for text, labels in rows))]}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_giving_labels_makes_the_same_model(tamis, form):
    rows = tickets(60)
    learn(tamis, as_csv(tamis, rows), model="clean")
    learn(tamis, *FORMS[form](tamis, rows))
    info = tamis.info()
    assert info["documents"] == 60
    assert info["lessons"] == {
        label: sum(label in labels for _, labels in rows) for label in TOPICS}
    tamis.write("new.txt", "".join(f"{row[0]}\n" for row in tickets(20, 2)))
    assert tamis.score("new.txt") == tamis.score("new.txt", model="clean")


def test_a_doccano_export_and_what_the_model_remembers_of_it(tamis):
    file = ROOT / "tests/data/cases/doccano-multi.csv"
    learn(tamis, "--label-separator", "#", file)
    tamis("learn", "-m", "model", "-", stdin="text,label\nboth,billing#login")
    assert set(tamis.info()["lessons"]) == set(TOPICS)


def test_columns_of_labels_are_remembered_and_checked(tamis):
    learn(tamis, *as_columns(tamis, tickets(30), 1, 0))
    as_columns(tamis, tickets(30, 2), "yes", "no")
    tamis("learn", "-m", "model", "a.csv")
    assert tamis.info()["documents"] == 60
    done = tamis("learn", "-m", "model", tamis.write(
        "b.csv", "text,billing,delivery,login\na,0.3,0,0\nb,1\n"), code=65)
    assert "'billing' has '0.3', not 0 or 1" in done.err
    assert "only 2 of the 4 fields" in done.err


@pytest.mark.parametrize("words", [
    ("--label-separator", ";"), ("--label-column", 1, "--label-column", 2)])
def test_options_for_several_labels_need_such_a_model(tamis, words):
    assert "--multi-label" in tamis("learn", "-m", "model", *words,
                                    as_csv(tamis, tickets(3)), code=64).err


def test_results_explanations_and_forgetting(tamis):
    learn(tamis, as_csv(tamis, tickets(400)))
    before = tamis.info()["digest"]
    new = tickets(40, 2)
    learn(tamis, "--batch", "new", as_csv(tamis, new, name="new.csv"))
    assert "40 forgotten" in tamis("forget", "-m", "model", "new.csv").err
    assert tamis.info()["digest"] == before

    results = tamis.score("new.csv")
    assert [sorted(one["labels"]) for one in results] == [b for _, b in new]
    table = csv.DictReader(io.StringIO(
        tamis("score", "-m", "model", "--output", "csv", "new.csv").out))
    assert [row["label"] for row in table] == [
        ",".join(one["labels"]) for one in results]
    text = "lost parcel and a refund of the fee"
    [why] = tamis.lines("explain", "-m", "model", "--json", "-", stdin=text)
    assert sorted(why["labels"]) == ["billing", "delivery"]
    assert ", ".join(why["labels"]) in tamis(
        "explain", "-m", "model", "-", stdin=text).out


def test_suggestions_are_close_calls_and_can_be_learned(tamis):
    rows = [(text, [label + ", urgent" for label in labels])
            for text, labels in tickets(300, noise=0.1)]
    learn(tamis, as_csv(tamis, rows, json.dumps))
    tamis.write("pool.txt", "\n".join(text for text, _ in tickets(600, 2)))
    cutoffs = tamis.info()["cutoffs"]
    distances = [min(abs(probability - cutoffs[label]["threshold"])
                     for label, probability in one["probabilities"].items())
                 for one in tamis.score("pool.txt")]
    picks = tamis("suggest", "-m", "model", "--top", 20, "--output", "csv",
                  "--keep-columns", "pool.txt").out
    assert sum(distances[int(row["id"]) - 1] <= sorted(distances)[150]
               for row in csv.DictReader(io.StringIO(picks))) >= 12
    tamis("learn", "-m", "model", tamis.write("next.csv", picks))
    info = tamis.info()
    assert (info["documents"], len(info["lessons"])) == (320, 3)


def test_each_label_is_voted_on_by_itself(tamis):
    learn(tamis, tamis.write(
        "a.csv", 'id,text,label\n1,x,"a,b"\n1,x,"b,c"\n1,x,"a,d"\n2,y,\n'
        "2,y,\n2,y,d\n"))
    assert tamis.info()["lessons"] == {"a": 1, "b": 1}


@pytest.mark.parametrize("method", [("--folds", 3), ("--split", 0.7),
                                    ("--online",), ("-m", "model")])
def test_the_figures_are_those_of_the_predictions(tamis, method):
    if method[0] == "-m":
        learn(tamis, as_csv(tamis, tickets(400, 2, noise=0.1)))
    else:
        method += ("--multi-label",)
    rows = tickets(600, noise=0.1)
    result = evaluate(tamis, *method, "--predictions", "out.jsonl", "--report",
                      "a.html", as_csv(tamis, rows))
    lines = list(map(json.loads, (tamis.folder / "out.jsonl").open()))
    truths = [set(rows[int(line["id"]) - 1][1]) for line in lines]
    pairs = [(a, set(line["labels"])) for a, line in zip(truths, lines)]

    def f1(labels):
        return (sum(2 * len(a & b & labels) for a, b in pairs)
                / sum(len(a & labels) + len(b & labels) for a, b in pairs))

    assert result["micro_f1"] == pytest.approx(f1(set(TOPICS)))
    assert result["micro_f1"] > 0.75
    assert result["macro_f1"] == pytest.approx(
        sum(f1({label}) for label in TOPICS) / 3)
    assert result["precision_at_1"] == pytest.approx(sum(
        line.get("label") in a for a, line in zip(truths, lines)) / len(lines))
    assert [line["true_label"] for line in lines] == [
        ",".join(sorted(a)) for a in truths]
    assert result["top_features"]["login"][0]["feature"] in TOPICS["login"]
    assert "micro F1" in Page((tamis.folder / "a.html").read_text()).text


def test_tune_ranks_by_micro_f1(tamis):
    [result] = tamis.lines("tune", "--json", "--folds", 2, "--multi-label",
                           *as_columns(tamis, tickets(100, noise=0.1), 1, 0))
    figures = [one["micro_f1"] for one in result["ranking"]]
    assert figures == sorted(figures, reverse=True)
    tamis(*result["command"].split()[1:])
    assert set(tamis.info("MODEL")["lessons"]) == set(TOPICS)
