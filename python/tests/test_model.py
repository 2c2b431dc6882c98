"""Model, beside the program and a daemon."""

import io
import multiprocessing
import pickle
import re
import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import numpy
import pandas
import pytest

import samples
from daemon import Daemon, wait_until
from program import BUILD, ROOT
from tamis import Model, RetiredWarning


def test_text_is_learned_scored_and_undone(tamis):
    samples.learn_reviews(tamis)
    model = Model("model")
    before = model.info()
    assert before == tamis.info()
    texts = ["a warm and funny tale", "dull", "", "żółw\0"]
    expected = tamis.score(tamis.write(
        "new.jsonl", pandas.DataFrame({"text": texts}).to_json(
            orient="records", lines=True)))
    frame = pandas.DataFrame(model.score(pandas.Series(texts)))
    for name in ("label", "probability", "status", "probabilities"):
        assert frame[name].tolist() == [result[name] for result in expected]
    assert model.score(texts[0]) == model.score(texts)[0]
    assert model.score([]) == []

    assert model.learn(texts[:2], ["pos", "neg"], ids=[1, 2]) == {
        "pos": {"learned": 1}, "neg": {"learned": 1}}
    assert model.learn("dull", "pos", ids=2) == {"pos": {"relabelled": 1}}
    model.learn(["x", "y"], "pos", batch="mine", user="ann")
    assert tamis.info()["lessons"] == {"neg": 60, "pos": 64}
    assert model.undo(batch="mine", user="ann") == {"pos": {"forgotten": 2}}
    assert model.forget("dull", ids=2) == {"pos": {"forgotten": 1}}
    model.undo(id=1)
    assert tamis.info()["lessons"] == before["lessons"]


def test_a_daemon_and_python_see_each_others_lessons(tamis):
    samples.learn_mail(tamis)
    model = Model("model")
    spam, ham = samples.message("spam", 500), samples.message("ham", 500)
    assert [r.label for r in model.score([spam, ham])] == ["spam", "ham"]
    assert any(feature.startswith("subject:")
               for feature in model.explain(spam).contributions)
    with Daemon(tamis, "-m", "model") as daemon:
        def ask(op, message, **fields):
            return daemon.ask({"op": op, "document": message.decode(),
                               "token": daemon.token(), **fields})[0]

        assert ask("learn", ham, label="ham")["outcome"] == "learned"
        assert model.learn(ham, "ham") == {"ham": {"known": 1}}
        model.learn(spam, "ham")
        wait_until(lambda: ask("score", spam)["probabilities"]
                   == model.score(spam).probabilities)
        assert ask("forget", spam)["outcome"] == "forgotten"
        assert model.info()["lessons"] == {"ham": 81, "spam": 80}


def test_a_frame_is_the_table_that_its_file_is(tamis):
    rows = tamis.write("rows.csv", "size,legs,colour,label\n" + "".join(
        f"{i / 7 + i % 2},{'' if i == 3 else i % 5},"
        f"{['red', 'blue', ''][i % 3]},{i % 2}\n" for i in range(40)))
    tamis("learn", "-m", "model", "--kind", "table", "--categorical", "legs",
          rows)
    frame = pandas.read_csv(rows, float_precision="round_trip")
    labels = frame.pop("label")
    model = Model.create(kind="table", categorical=["legs"])
    model.learn(frame, labels)
    expected = [pytest.approx(r["probability"]) for r in tamis.score(rows)]
    for each in (model, Model("model")):
        for form in (frame, frame.convert_dtypes(), frame.to_dict("records")):
            assert [r.probability for r in each.score(form)] == expected
    explanation = model.explain({"size": 3.5, "colour": "red"})
    assert explanation.contributions.keys() == {"size=3.5", "colour=red"}


def test_options_exports_and_pickles(tamis):
    model = Model.create("model", labels=["pos", "neg"], per_user=True,
                         patterns={"price": r"\$\d{1,3}"}, max_memory="64M")
    model.configure(priors={"pos": 0.25, "neg": 0.75}, protect={"pos": 0.01})
    assert tamis.info()["options"].items() >= {
        "labels": ["neg", "pos"], "per_user": True, "max_memory": 64 << 20,
        "patterns": {"price": r"\$\d{1,3}"}, "protect": {"pos": 0.01},
        "priors": "pos=0.25,neg=0.75"}.items()
    assert model.score("anything").label is None
    samples.learn_reviews(tamis)
    model.learn(["dull"] * 5, "pos", user="ann")
    assert model.score("dull", user="ann").label == "pos"
    expected = model.score("dull")
    assert expected.label == "neg"
    model.export("whole")
    model.export("weights", weights=True)
    for twin in (Model("whole"), Model("weights"),
                 Model.create(source="whole"),
                 Model.create("copy", source="model"),
                 pickle.loads(pickle.dumps(model))):
        assert twin.score("dull") == expected


def test_failures_are_ordinary_exceptions(tamis):
    model = Model.create("model", labels=["a", "b"])
    tamis.write("junk", "not a model")
    for error, message, call in (
            (FileNotFoundError, "Model.create", lambda: Model("nowhere")),
            (FileNotFoundError, "caf", lambda: Model("caf\udce9")),
            (FileExistsError, "model", lambda: Model.create("model")),
            (OSError, "junk", lambda: Model("junk")),
            (ValueError, "no such option", lambda: Model.create(alhpa=1)),
            (ValueError, "from 1 to 3", lambda: Model.create(ngrams=9)),
            (ValueError, "fixed", lambda: model.configure(bits=8)),
            (ValueError, "fixed", lambda: Model.create(
                "new", source="builtin:sentiment", bits=8)),
            (ValueError, "document 1: the label 'c'",
             lambda: model.learn(["x", "y"], ["a", "c"])),
            (ValueError, "label 0 is missing", lambda: model.learn("x", None)),
            (ValueError, "1 ids for 2",
             lambda: model.learn(["x", "y"], "a", ids=[1])),
            (ValueError, "table kind", lambda: model.score({"a": 1})),
            (ValueError, "document 1: a row needs",
             lambda: model.score(["x", {"a": 1}])),
            (ValueError, "one document", lambda: model.explain(["x", "y"])),
            (ValueError, "which lessons", model.undo),
            (TypeError, "type int", lambda: model.score(5)),
            (ValueError, "only read",
             lambda: Model("builtin:sentiment").learn("x", "positive"))):
        with pytest.raises(error, match=message):
            call()
    assert model.info()["lessons"] == {}
    assert not (tamis.folder / "new").exists()


@pytest.mark.parametrize("form", [
    lambda x: pandas.DataFrame({"label": x}), lambda x: [[one] for one in x],
    lambda x: numpy.array(x).reshape(-1, 1), lambda x: zip(x),
    lambda x: [numpy.array(one) for one in x]])
def test_labels_and_ids_in_one_column(form):
    model = Model.create()
    assert model.learn(["x", "y"], form(["pos", "neg"]), ids=form([10, 11])
                       ) == {"pos": {"learned": 1}, "neg": {"learned": 1}}
    assert model.undo(id=11) == {"neg": {"forgotten": 1}}


@pytest.mark.parametrize("labels, message", [
    ([["a", "b"], ["a"]], "label 0 is not a single value"),
    ([["a"], []], "label 1 is not a single value"),
    ([[["a"]], [["b"]]], "label 0 is not a single value"),
    ({"label": ["a", "b"]}, "label 0 is not a single value"),
    (pandas.DataFrame({"a": [0, 1], "b": [1, 0]}), "not a single value"),
    (pandas.DataFrame({"label": ["a", None]}), "label 1 is missing")])
def test_no_label_is_made_of_a_containers_text(labels, message):
    with pytest.raises(ValueError, match=message):
        Model.create().learn(["x", "y"], labels)


@pytest.mark.parametrize("options", [
    {"labels": ["a,b", "c"]}, {"labels": True}, {"labels": {"a": 1}},
    {"ngrams": [2]}, {"ngrams": 2.5}, {"ngrams": True}, {"alpha": numpy.nan},
    {"patterns": {"a=b": "c"}}, {"patterns": {"a": None}}, {"kind": ""},
    {"protect": {"a=0.1,b": 0.1}}, {"max_memory": -1}, {"ignored": [""]},
    {"per_user": 1}, {"per_user": "yes"}, {"per_user": "True"}])
def test_an_option_is_refused_rather_than_misread(tamis, options):
    with pytest.raises(ValueError):
        Model.create("model", **options)
    assert not (tamis.folder / "model").exists()


def test_an_open_message_is_not_taken_line_by_line(tamis):
    model = Model.create("model")
    with pytest.raises(TypeError, match="each line"):
        model.learn(io.BytesIO(b"Subject: a\n\nb\n"), "spam")


def test_an_empty_selector_forgets_nothing():
    model = Model.create()
    model.learn(["x", "y"], "a", batch="first")
    for selector in ({"user": ""}, {"batch": ""}, {"id": ""}, {"id": b""},
                     {"id": numpy.nan}, {"batch": "first", "user": ""}):
        with pytest.raises(ValueError, match="empty"):
            model.undo(**selector)
    with pytest.raises(ValueError, match="empty"):
        model.forget("x", user="")
    assert model.info()["lessons"] == {"a": 2}


def test_options_under_the_programs_names():
    assert Model.create(per_user=numpy.True_).info()["options"]["per_user"]
    assert Model.create(kind="table", ignore_column=["a", "b"], ignored="c"
                        ).info()["options"]["ignored"] == ["a", "b", "c"]


@pytest.mark.parametrize("path", ["model", None])
def test_whoever_retires_lessons_is_told(tamis, path):
    labels = ["pos", "neg"] * 1000
    texts = [f"{label} a{i} b{i} c{i}" for i, label in enumerate(labels)]

    def told(call):
        """What `call` returns, and the count in its one warning."""
        with pytest.warns(RetiredWarning, match="max_memory") as caught:
            result = call()
        warning, = caught
        assert warning.filename == __file__
        return result, warning.message.count

    def lessons(model):
        return sum(model.info()["lessons"].values())

    small = Model.create(path, max_memory="256K")
    outcomes, count = told(lambda: small.learn(texts, labels))
    assert count == outcomes.retired == 2000 - lessons(small) > 0

    whole = Model.create("whole")
    assert whole.learn(texts, labels).retired == 0
    copy, count = told(lambda: Model.create(path and "copy", source="whole",
                                            max_memory="256K"))
    assert count == 2000 - lessons(copy) > 0
    _, count = told(lambda: whole.configure(max_memory="256K"))
    assert count == 2000 - lessons(whole) > 0

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")  # It shows a warning once a line.
        for _ in range(3):
            Model.create(max_memory="256K").learn(texts, labels)
    assert len(caught) == 3


def test_threads_and_processes_share_a_model(tamis):
    model = Model.create("model")

    def work(number):
        model.learn(samples.sentence("pos", number), "pos")
        return model.score("great").label

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(work, range(20))) == {"pos"}
    child = multiprocessing.get_context("fork").Process(target=work, args=[20])
    child.start()
    child.join(60)
    assert model.info()["lessons"] == {"pos": 21}


class Shown(HTMLParser):
    """The tags of a page, all of its text, and the text that is marked."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.marks = set(), "", {}
        self.style = None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.style = dict(attributes)["style"] if tag == "mark" else None

    def handle_endtag(self, tag):
        self.style = None

    def handle_data(self, data):
        self.text += data
        if self.style:
            self.marks[data] = re.search(r"rgba\((.*),", self.style)[1]


def test_an_explanation_adds_up_and_shows_as_marked_text():
    text = "Superb food, LOVELY view, rude <img src=x onerror=go()> waiter"
    model = Model.create(source="builtin:sentiment")
    explanation = model.explain(text)
    assert explanation.result == model.score(text)
    assert explanation.score == pytest.approx(
        explanation.prior + sum(explanation.contributions.values()))
    shown = Shown(explanation._repr_html_())
    assert text in shown.text
    assert shown.marks["LOVELY"] == shown.marks["positive"]
    assert shown.marks["rude"] == shown.marks["negative"]
    assert shown.marks["rude"] != shown.marks["LOVELY"]

    model.learn(["<b>x</b>"] * 20, "<script>")
    hostile = Shown(model.explain("<b>x</b>")._repr_html_())
    assert "<script>" in hostile.text
    assert not (shown.tags | hostile.tags) & {"img", "script"}
    assert "not-ready" in Model.create().explain("")._repr_html_()


def test_pip_installs_a_package_that_needs_no_checkout(tmp_path, monkeypatch):
    # pip builds in place, so it gets a copy; CMake's build is used as it is.
    source = tmp_path / "source"
    for name in ("python/tamis", "docs"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "setup.py", "CMakeLists.txt"):
        shutil.copy(ROOT / name, source)
    monkeypatch.setenv("TAMIS_BUILD", str(BUILD))
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-index",
         "--no-deps", "--no-build-isolation", "--target", tmp_path / "site",
         source], check=True)
    assert subprocess.check_output(
        [sys.executable, "-c",
         "import sys, tamis; print(tamis.Model('builtin:sentiment')"
         ".score('Lovely staff').label, 'sklearn' in sys.modules)"],
        cwd=tmp_path / "site", text=True) == "positive False\n"
    assert "1\tpositive\t" in subprocess.check_output(
        [tmp_path / "site/bin/tamis", "score", "-m", "builtin:sentiment", "-"],
        input="Lovely staff", text=True)
    notices = (tmp_path / "site/share/doc/tamis/copyright").read_text()
    assert "Wenzel Jakob" in notices  # Of pybind11.
    package = tmp_path / "site/tamis"
    assert not (package / "builtin").is_symlink()
    for name in ("py.typed", "_native.pyi", "builtin/sentiment-credits.txt"):
        assert (package / name).exists()
