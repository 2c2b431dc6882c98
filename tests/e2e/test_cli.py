"""The commands' output, streams, help and exit codes."""

import contextlib
import csv
import io
import json
import os
import select
import subprocess

import pytest

from program import PROGRAM
from samples import learn_mail, learn_reviews, message, sentence

COMMANDS = ("init learn score suggest forget explain tokens eval tune "
            "filter info export import merge rebuild").split()


@contextlib.contextmanager
def scoring(tamis, *options):
    """Gives a function that sends text and returns the next line of output."""
    with subprocess.Popen([PROGRAM, "score", "-m", "model", *options],
                          cwd=tamis.folder, bufsize=0, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        def ask(text):
            process.stdin.write(text.encode())
            assert select.select([process.stdout], [], [], 60)[0], "no answer"
            return process.stdout.readline().decode()
        yield ask
    assert process.returncode == 0


def table(text, delimiter=","):
    return list(csv.reader(io.StringIO(text), delimiter=delimiter))


@pytest.mark.parametrize("options, header, row", [
    (["-"], "", "{}\n"),
    (["-"], "", "{}\r\n"),
    (["/dev/stdin"], "", "{}\n"),
    (["--format", "tsv", "-"], "", "x\t{}\n"),
    (["--format", "csv", "-"], "stars,text\n", '5,"{}\nok"\n'),
    (["--text-column", "body", "-"], "stars;body\n", "5;{}\n"),
    (["--format", "jsonl", "-"], "", '{{"text": "{}"}}\n'),
])
def test_each_answer_comes_as_its_line_arrives(tamis, options, header, row):
    learn_reviews(tamis)
    with scoring(tamis, "--output", "jsonl", *options) as ask:
        for label in ("pos", "neg", "pos"):
            answer = ask(header + row.format(sentence(label, 999)))
            assert json.loads(answer)["label"] == label
            header = ""


def test_threads_keep_the_order(tamis):
    learn_reviews(tamis)
    labels = ["pos" if i % 3 else "neg" for i in range(5000)]
    tamis.write("a.txt", "".join(sentence(label, i) + "\n"
                                 for i, label in enumerate(labels)))
    one, four = (tamis("score", "-m", "model", "--threads", n, "a.txt").out
                 for n in (1, 4))
    assert one == four
    header, *rows = table(one, "\t")
    assert header == ["id", "label", "probability", "status"]
    assert [row[:2] for row in rows] == [
        [str(i + 1), label] for i, label in enumerate(labels)]


def test_kept_columns_are_renamed_where_they_collide(tamis):
    learn_reviews(tamis)
    tamis.write("a.csv", 'id,Label,input_id,text\nk,old,x,"superb, ""warm"""')
    header, row = table(tamis("score", "-m", "model", "--output", "csv",
                              "--keep-columns", "a.csv").out)
    assert header[4:] == ["input_input_id", "input_Label", "input_id", "text"]
    assert row[:2] + row[4:] == ["k", "pos", "k", "old", "x", 'superb, "warm"']


def test_kept_json_keeps_its_types_and_survives_a_bad_first_row(tamis):
    learn_reviews(tamis)
    tamis.write("a.jsonl", '{oops\n{"text": "dull", "n": [1]}\n'
                           '{"n": 2, "text": "superb"}\n')
    assert [row.get("n") for row in tamis.score(
        "--keep-columns", "a.jsonl", code=65)] == [None, [1], 2]
    rows = table(tamis("score", "-m", "model", "--keep-columns", "a.jsonl",
                       code=65).out, "\t")
    assert rows[1] == ["1", "", "", "error", "", ""]
    assert [row[4:] for row in rows] == [
        ["text", "n"], ["", ""], ["dull", "[1]"], ["superb", "2"]]


def test_formulas_stay_text_and_numbers_stay_numbers(tamis):
    learn_reviews(tamis)
    formulas = ["=1+1", "@airline hello", "-2+3", "+cmd|x", " =A1"]
    others = ["-5", "+1.5e3", "-1,234.50", "-12%", "-", "a=b"]
    tamis.write("a.txt", "\n".join(formulas + others))
    command = ("score", "-m", "model", "--keep-columns", "a.txt")
    done = tamis(*command, "--output", "csv")
    assert [row[4] for row in table(done.out)[1:]] == [
        "'" + text for text in formulas] + others
    assert "5 cells" in done.err
    raw = table(tamis(*command, "--raw-cells").out, "\t")
    assert [row[4] for row in raw[1:]] == formulas + others


@pytest.mark.parametrize("words, code", [
    (["score", "-m", "model", "-"], 74), (["tokens", "-"], 74),
    (["explain", "-m", "model", "-"], 74), (["info", "-m", "model"], 74),
    (["eval", "--online", "reviews.tsv"], 74), (["filter", "-m", "model"], 75),
])
def test_a_failed_write_is_an_error(tamis, words, code):
    learn_reviews(tamis)
    with open("/dev/full", "wb") as full:
        done = subprocess.run([PROGRAM, *words], cwd=tamis.folder, stdout=full,
                              input=b"text\n", stderr=subprocess.PIPE)
    assert done.returncode == code
    assert b"standard output" in done.stderr


def test_an_empty_or_one_label_model_is_not_ready(tamis):
    tamis("init", "-m", "model")
    [empty] = tamis.score("-", stdin="hello\n")
    assert empty["status"] == "not-ready" and "label" not in empty
    tamis("learn", "-m", "model", "--label", "pos", "-", stdin="lovely\n")
    [one] = tamis.score("-", stdin="hello\n")
    assert (one["status"], one["label"]) == ("not-ready", "pos")


def test_contributions_add_up_to_the_score(tamis):
    learn_reviews(tamis)
    title, *lines = tamis("explain", "-m", "model", "--top", 3, "-",
                          stdin="a superb and lovely dull film\n"
                          ).out.splitlines()
    *parts, total = (float(line.split()[-1]) for line in lines)
    assert title.startswith("1: pos")
    assert sum(parts) == pytest.approx(total, abs=1e-3)


def test_a_piped_message_is_called_dash(tamis):
    learn_mail(tamis)
    done = tamis("score", "-m", "model", "-", stdin=message("spam", 999))
    assert table(done.out, "\t")[1][:2] == ["-", "spam"]
    assert done.err == ""


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(tamis, command):
    assert f"tamis {command}" in tamis(command, "--help").out.split(
        "Examples:")[1]


@pytest.mark.parametrize("words, code, text", [
    (["score", "-m", "absent", "-"], 66, "absent"),
    (["score", "-m", "model", "absent.csv"], 66, "absent.csv"),
    (["score", "-"], 64, "TAMIS_MODEL"),
    (["score", "-m", "model", "--output", "xml", "-"], 64, "tsv, csv or"),
    (["score", "-m", "model", "--header", "--no-header", "-"], 64, "not both"),
    (["learn", "-m", "model", "-"], 64, "--label"),
    (["learn", "-m", "model", "--kind", "bernoulli", "reviews.tsv"], 64,
     "kind"),
])
def test_mistakes_name_their_remedy(tamis, words, code, text):
    learn_reviews(tamis)
    assert text in tamis(*words, stdin="text\n", code=code,
                         env={"TAMIS_MODEL": ""}).err


def test_progress_shows_on_a_terminal(tamis):
    terminal, inside = os.openpty()
    with subprocess.Popen([PROGRAM, "learn", "-m", "model", "--label", "a",
                           "-"], cwd=tamis.folder, stdin=subprocess.PIPE,
                          stderr=inside):
        assert select.select([terminal], [], [], 60)[0]
        assert b"reading" in os.read(terminal, 100)
    os.close(terminal)
    os.close(inside)


@pytest.mark.parametrize("value", ["", " "])
@pytest.mark.parametrize("option", ["user", "batch", "id", "since", "until"])
def test_an_empty_selector_forgets_nothing(tamis, option, value):
    tamis("learn", "-m", "model", tamis.write("a.tsv", "a\tone\nb\ttwo\n"))
    for more in ([], ["--automatic"], ["a.tsv"]):
        assert f"--{option} is empty" in tamis(
            "forget", "-m", "model", f"--{option}", value, *more, code=64).err
    assert tamis.info()["lessons"] == {"a": 1, "b": 1}


def test_a_label_is_not_taken_for_a_selector(tamis):
    tamis("learn", "-m", "model", tamis.write("a.tsv", "a\tone\nb\ttwo\n"))
    assert "by label" in tamis("forget", "-m", "model", "--label", "a",
                               "--since", "1h", code=64).err
    assert tamis.info()["lessons"] == {"a": 1, "b": 1}


@pytest.mark.parametrize("name", ["x" * 256, "two\nlines"])
@pytest.mark.parametrize("option", ["--batch", "--user", "--label"])
def test_a_bad_name_is_one_usage_error(tamis, option, name):
    done = tamis("learn", "-m", "model", option, name,
                 tamis.write("a.tsv", "a\tone\nb\ttwo\n"), code=64)
    assert option in done.err and done.err.count("\n") == 1
    assert not (tamis.folder / "model").exists()
