"""What survey tools, labelling tools, help desks and Tamis itself export."""

import csv
import io
import json
import random

import openpyxl
import pytest

from program import ROOT

CASES = ROOT / "tests/data/cases"
QUALTRICS = ("qualtrics.csv", "Q2", "Q1")
SURVEYMONKEY = ("surveymonkey.csv", "Tell us why", "How was it?")


def table(name):
    return list(csv.reader(io.StringIO((CASES / name).read_text())))


def save(tamis, name, rows):
    if name.endswith(".xlsx"):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(tamis.folder / name)
    else:
        with (tamis.folder / name).open("w", newline="") as file:
            csv.writer(file, delimiter=",\t"[name.endswith(".tsv")]).writerows(
                rows)
    return name


def answers(tamis, file, text, label):
    tamis("learn", "-m", "model", "--text-column", text, "--label-column",
          label, file)
    return sorted(tamis.info()["lessons"].values())


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx"])
@pytest.mark.parametrize("case, text, label", [
    QUALTRICS, SURVEYMONKEY, ("qualtrics.csv", 4, 3),
    ("surveymonkey.csv", 4, 3),
    ("qualtrics.csv", "What went wrong, or was disappointing?",
     "How do you feel about us?")])
def test_a_surveys_headings_are_not_answers(tamis, name, case, text, label):
    assert answers(tamis, save(tamis, name, table(case)), text, label) == [
        12, 12]


@pytest.mark.parametrize("case, text, label, change", [
    (*QUALTRICS, lambda rows: rows[:2] + rows[3:]),  # As in its workbooks.
    (*QUALTRICS, lambda rows: [row[2:] for row in rows]),
    (*QUALTRICS, lambda rows: [row[2:] for row in rows[:2] + rows[3:]]),
    (*QUALTRICS, lambda rows: rows[:15] + rows[:3] + rows[15:]),
    (*QUALTRICS, lambda rows: rows[:1] + rows[3:]),
    (*SURVEYMONKEY, lambda rows: [row[2:] for row in rows]),
    (*SURVEYMONKEY, lambda rows: rows[:1] + rows[2:])])
def test_surveys_that_were_edited_or_joined(tamis, case, text, label, change):
    file = save(tamis, "a.csv", change(table(case)))
    assert answers(tamis, file, text, label) == [12, 12]


def test_the_choices_of_a_question_are_named_by_their_heading(tamis):
    tamis.write("a.csv", "Respondent ID,Collector ID,Used,,label\n"
                ",,Web,App,Response\n1,7,Web,App,a\n")
    [row] = tamis.lines("tokens", "--kind", "table", "a.csv")
    assert "used - app=app" in map(str.lower, row["features"])


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_choice_is_chosen_and_remembered_by_its_name(tamis, name):
    save(tamis, name, [
        ["Respondent ID", "Rate us", "", "Why?", ""],
        ["", "Speed", "Price", "Open-Ended Response", "Other"],
        ["1", "good", "bad", "quick", "dear"],
        ["2", "good", "fair", "quick", "cheap"]])
    tamis("learn", "-m", "model", "--text-column", "Why? - Other",
          "--label-column", "Rate us - Price", name)
    assert tamis.info()["lessons"] == {"bad": 1, "fair": 1}
    assert [one["label"] for one in tamis.score(name)] == ["bad", "fair"]


def test_a_column_by_number_under_a_heading_that_comes_twice(tamis):
    results = tamis.score("--text-column", 5, CASES / "forms-same-heading.csv",
                          model="builtin:sentiment")
    assert [one["label"] for one in results] == ["negative", "positive"]


@pytest.mark.parametrize("first", ["Is it any good?,4", "So very dull here,NA",
                                   "2026-03-01 was a bad day,1"])
def test_a_first_row_like_the_others_is_no_header(tamis, first):
    tamis.write("a.csv", f"{first}\nA fine old tale,5\nNot my cup of tea,2\n")
    assert len(tamis.lines("tokens", "--text-column", 1, "a.csv")) == 3


def test_the_majority_of_annotators_decides(tamis):
    words = ("--label-column", "sentiment",
             CASES / "label-studio-annotators.csv")
    assert "1 id has rows with different labels" in tamis(
        "learn", "-m", "model", *words).err
    assert tamis.info()["lessons"] == {"Negative": 1, "Positive": 1}
    [result] = tamis.lines("eval", "--json", "-m", "model", *words)
    assert (result["documents"], result["accuracy"]) == (2, 1)
    # Another file is a correction.
    tamis("learn", "-m", "model",
          tamis.write("a.csv", "id,text,label\n1,Lovely staff,Negative\n"))
    assert tamis.info()["lessons"]["Negative"] == 2


def test_votes_far_apart_give_what_counting_them_gives(tamis):
    rng = random.Random(1)
    rows = [(rng.randrange(2000), rng.choice("abcA")) for _ in range(9000)]
    votes = {}
    for number, label in rows:
        votes.setdefault(number, []).append(label.lower())
    winners = [(number, max(reversed(labels), key=labels.count))
               for number, labels in votes.items()]
    for name, content in (("all", rows), ("winners", winners)):
        tamis("learn", "-m", name, "--labels", "a,b,c", tamis.write(
            "a.csv", "id,text,label\n" + "".join(
                f"{number},w{number},{label}\n" for number, label in content)))
    assert tamis.info("all")["digest"] == tamis.info("winners")["digest"]


def test_a_path_runs_over_a_list(tamis):
    words = ("--label-column", "group.name", CASES / "zendesk.ndjson")
    tamis("learn", "-m", "model", "--text-column", "comments.*.body", *words)
    assert tamis.info()["lessons"] == {"billing": 3, "delivery": 3}
    assert {"hi", "morning", "parcel"} <= set(
        tamis.lines("tokens", "-m", "model", *words)[1]["features"])
    assert "'comments.*.body'" in tamis(
        "tokens", "--text-column", "comments.body", *words, code=65).err


@pytest.mark.parametrize("path, value, words", [
    ("a", ["one", "two"], "one two"), ("a.*", [], ""), ("a.*.b", None, ""),
    ("a.*.b", [{"b": "one"}, {"c": "no"}, {"b": None}, {"b": 2}], "one 2"),
    ("a.*.b.*.c", [{"b": [{"c": "one"}, {"c": "two"}]}, {"b": []}], "one two"),
    ("a.*.b", {"x": {"b": "one"}, "y": {"b": "two"}}, "one two"),
    ("a.*.1", [["no", "one"], ["no", "two"]], "one two"),
    ("a.b.c", {"b.c": "one"}, "one")])
def test_what_a_path_leads_to(tamis, path, value, words):
    [row] = tamis.lines("tokens", "--ngrams", 1, "--text-column", path,
                        tamis.write("a.jsonl", json.dumps({"a": value})))
    assert list(row["features"]) == words.split()


@pytest.mark.parametrize("style", ["csv", "tsv"])
def test_what_was_suggested_and_learned_is_not_suggested_again(tamis, style):
    tamis("learn", "-m", "model", "-", stdin="a\tone\nb\ttwo\n")
    words = ("suggest", "-m", "model", CASES / "mentions.csv")
    picks = tamis(*words, "--top", 4, "--output", style, "--keep-columns").out
    tamis("learn", "-m", "model", tamis.write(f"next.{style}", picks))
    assert len(tamis.lines(*words, "--output", "jsonl")) == 8


@pytest.mark.parametrize("style", ["csv", "tsv"])
def test_every_cell_reads_back_as_it_was(tamis, style):
    rng = random.Random(1)
    rows = [{key: "".join(rng.choices("'''=+-@ \t\n\",;\\1a", k=length))
             for key in ("text", "@user")} for length in list(range(6)) * 400]
    tamis("init", "-m", "model")
    written = tamis("score", "-m", "model", "--output", style,
                    "--keep-columns", tamis.write("a.json", json.dumps(rows)))
    read = tamis.score("--keep-columns", tamis.write(f"a.{style}",
                                                     written.stdout))
    assert [{key: row[key] for key in rows[0]} for row in read] == rows


@pytest.mark.parametrize("options", [("--kind", "table"),
                                     ("--text-column", "status")])
def test_verdicts_are_no_part_of_the_rows_beside_them(tamis, options):
    tamis("learn", "-m", "model", *options, tamis.write(
        "a.csv", "id,status,age,label\n7,open,3,a\n8,closed,5,b\n"))
    tamis.write("b.csv", tamis("score", "-m", "model", "--output", "csv",
                               "--top", 2, "--keep-columns", "a.csv").out)
    assert (tamis.lines("tokens", "-m", "model", "b.csv")
            == tamis.lines("tokens", "-m", "model", "a.csv"))


@pytest.mark.parametrize("command", [("learn", "-m", "model"),
                                     ("eval", "--online"), ("tune",)])
def test_cells_that_look_like_several_labels_get_a_message(tamis, command):
    assert "--multi-label --label-separator '#'" in tamis(
        *command, CASES / "doccano-multi.csv", code=65).err
    assert not (tamis.folder / "model").exists()


@pytest.mark.parametrize("labels, several", [
    (["a, b", "a", "b"], True), (["4,27", "4", "27"], True),
    (["a", "b", "b|a"], True), (["java spring", "java", "spring"], True),
    (["['a', 'b']"], True), (['{"choices": ["a", "b"]}'], True),
    (["['a']", "['b']"], False), (["[0, 10]", "[10, 20]"], False),
    (["4,5", "4", "5"], False), (["4/5", "4", "5"], False),
    (["very good", "good", "very bad", "bad"], False),
    (["Card, prepaid", "Card", "Loan, student"], False),
    (["C#", "C", "C++"], False)])
def test_what_looks_like_several_labels(tamis, labels, several):
    save(tamis, "a.csv", [("text", "label"), *enumerate(labels)])
    done = tamis("learn", "-m", "model", "a.csv", code=65 * several)
    if several:
        assert "seem to have several labels" in done.err
        tamis("learn", "-m", "model", "--single-label", "a.csv")
        tamis("learn", "-m", "model", "--again", "a.csv")  # Now it knows them.
    assert set(tamis.info()["lessons"]) == set(labels)
