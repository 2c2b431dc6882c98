"""eval, its report, and tune."""

import re
import shlex
from html.parser import HTMLParser

import pytest

from samples import message, reviews

# Every row looks alike, so all are given the common label.
IMBALANCED = "x,label\n" + "a,negative\n" * 6157 + "a,positive\n" * 1303
# "b" is rare, and has x = v three times as often as "a" does.
RARE = ("x,label\n" + "u,a\n" * 140 + "v,a\n" * 60 + "u,b\n" * 2
        + "v,b\n" * 18)


def evaluate(tamis, *words, **options):
    return tamis.lines("eval", "--json", *words, **options)[0]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data + "\n"


def test_a_high_accuracy_that_hides_a_label(tamis):
    words = ("--folds", 5, "--kind", "table", tamis.write("a.csv", IMBALANCED))
    result = evaluate(tamis, *words)
    assert round(result["accuracy"], 3) == 0.825
    assert result["labels"]["positive"]["recall"] == 0
    assert result["labels"]["positive"]["precision"] is None
    assert result["kappa"] == pytest.approx(0, abs=1e-12)
    assert "Warning: 'positive' is never found" in tamis("eval", *words).out


@pytest.mark.parametrize("remedy", [
    ("--priors", "uniform"), ("--priors", "a=0.4,b=0.6"),
    ("--balance", "oversample"), ("--balance", "undersample")])
def test_remedies_for_imbalance_leave_the_test_part_alone(tamis, remedy):
    words = ("--folds", 4, "--kind", "table", tamis.write("a.csv", RARE))
    assert evaluate(tamis, *words)["confusion"]["b"] == {"a": 20, "b": 0}
    assert evaluate(tamis, *words, *remedy)["confusion"] == {
        "a": {"a": 140, "b": 60}, "b": {"a": 2, "b": 18}}


def test_oversampling_counts_copies_of_rows_with_ids(tamis):
    words = ("--folds", 4, tamis.write("a.csv", "id,text,label\n" + "".join(
        f"{number},{row}\n" for number, row in enumerate(RARE.split()[1:]))))
    assert evaluate(tamis, *words)["labels"]["b"]["recall"] == 0
    assert evaluate(tamis, *words, "--balance", "oversample")["labels"]["b"][
        "recall"] == 0.9


def test_splits_are_stratified_and_seeded_and_touch_no_model(tamis):
    words = ("--split", 0.8, "--kind", "table", tamis.write("a.csv", RARE))
    result = evaluate(tamis, *words, env={"TAMIS_MODEL": "model"})
    assert [label["support"] for label in result["labels"].values()] == [40, 4]
    assert result == evaluate(tamis, *words)
    assert result["log_loss"] != evaluate(tamis, *words, "--seed", 2)[
        "log_loss"]
    assert [path.name for path in tamis.folder.iterdir()] == ["a.csv"]


@pytest.mark.parametrize("method", [("--folds", 5), ("--online",)])
def test_no_document_is_tested_after_it_was_learned(tamis, method):
    rows = "".join(f"{'ab'[i % 2]}\tunique{i}\n" for i in range(200))
    result = evaluate(tamis, *method, "--kind", "multinomial", "--ngrams", 1,
                      tamis.write("a.tsv", rows))
    assert result["documents"] == 200
    assert result["accuracy"] <= 0.6


def test_a_separate_test_file_may_have_new_labels(tamis):
    tamis.write("train.tsv", reviews(range(40)))
    tamis.write("test.tsv", reviews(range(40, 45)) + "POS\tsuperb\nodd\tdull")
    result = evaluate(tamis, "--test", "test.tsv", "train.tsv")
    assert result["confusion"] == {"neg": {"neg": 5, "odd": 0, "pos": 0},
                                   "odd": {"neg": 1, "odd": 0, "pos": 0},
                                   "pos": {"neg": 0, "odd": 0, "pos": 6}}


def test_mail_online(tamis):
    index = ""
    for number in range(300):
        label = ("ham", "spam")[number % 2]
        tamis.write(str(number), message(label, number))
        index += f"{label} {number}\n"
    result = evaluate(tamis, "--online", tamis.write("index", index))
    assert result["documents"] == 300 and result["accuracy"] > 0.97
    assert result["ham_lost"] == 0 and result["spam_caught"] > 0
    assert result["one_minus_roca_percent"] < 1
    assert all(one["feature"].removeprefix("subject:").isalpha()
               for one in result["top_features"]["spam"])


def test_columns_that_leak_or_repeat_are_pointed_out(tamis):
    rows = "".join(f"{i * 7 % 11},{i * 7 % 11 * 2.54},{'ny'[i % 2]},"
                   f"{'uv'[i % 2 ^ (i % 5 == 0)]},{i % 2}\n"
                   for i in range(100))
    result = evaluate(tamis, "--folds", 2, "--kind", "table", tamis.write(
        "a.csv", "inches,cm,alive,hint,label\n" + rows))
    leak, pair = result["warnings"]
    assert "'alive' gives the label away" in leak
    assert "'cm' and 'inches' are strongly correlated (r = 1.00)" in pair
    assert [one["feature"] for one in result["top_features"]["1"][:2]] == [
        "alive = y", "hint = v"]


@pytest.mark.parametrize("rows", [
    "a\tone\n", "a\tone\nb\ttwo\n", "a\t.\n" * 9])
@pytest.mark.parametrize("method", [("--online",), ("--split", 0.01)])
def test_tiny_corpora_give_no_nan(tamis, rows, method):
    tamis.write("a.tsv", rows)
    done = tamis("eval", *method, "--report", "a.html", "a.tsv")
    page = (tamis.folder / "a.html").read_text().split("</style>")[1]
    assert not re.search(r"\b(nan|inf)\b", done.out + page)


@pytest.mark.parametrize("kind", ["corrected", "table"])
def test_the_report_is_self_contained_and_text_stays_text(tamis, kind):
    markup = "<script>alert(1)</script><img src=x onerror=alert(1)>"
    label = "<b title='x'>\" onclick=\"x"
    rows = reviews(range(30)).replace("pos\t", label + "\t")
    tamis.write("<u>.tsv", f"label\ttext\n{rows}neg\tsuperb lovely {markup}\n"
                           f"{label}\tdull awful {markup}\n")
    tamis("eval", "--folds", 2, "--kind", kind, "--report", "a.html",
          "<u>.tsv")
    page = Page((tamis.folder / "a.html").read_text())
    assert not page.tags & {"script", "img", "b", "u", "link", "a"}
    assert not page.attributes & {"src", "href", "onerror", "onclick"}
    for text in (markup, label, "Confusion matrix", "ROC curves",
                 "Precision and recall", "Reliability diagram", "Top features",
                 "Learning curve", "Score histograms", "Worst mistakes"):
        assert text in page.text
    assert ("Column distributions" in page.text) == (kind == "table")


def test_the_report_names_what_was_tested(tamis):
    for name in ("train.tsv", "held.tsv"):
        tamis.write(name, reviews(range(5)))
    tamis("eval", "--test", "held.tsv", "--report", "a.html", "train.tsv")
    page = Page((tamis.folder / "a.html").read_text())
    assert "held.tsv: 10 documents tested" in page.text


def test_the_report_shows_everything_on_screen_and_on_paper(tamis, browser):
    tamis.write("a.tsv", "".join(
        f"a_rather_long_name_for_the_label_{label}\tw{label} w{number}\n"
        for number in range(3) for label in range(77)))
    tamis("eval", "--online", "--report", "a.html", "a.tsv")
    browser.get((tamis.folder / "a.html").as_uri())
    assert browser.find_element(
        "css selector", ".matrix tr th:last-child").text == "(none)"

    def fits(selector):
        return browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].every(each =>"
            " each.getBoundingClientRect().right <= innerWidth)", selector)

    assert fits(".prose")
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": 718, "height": 1000, "deviceScaleFactor": 1, "mobile": False})
    try:
        assert fits("table")
        for selector in (".bars i", ".matrix td"):
            assert browser.find_element(
                "css selector", selector).value_of_css_property(
                    "print-color-adjust") == "exact"
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {})


def test_the_report_never_overwrites_an_input(tamis):
    for name in ("a.tsv", "b.tsv"):
        tamis.write(name, reviews(range(5)))
    tamis("eval", "--online", "--report", "a.tsv", "b.tsv", code=73)
    assert (tamis.folder / "a.tsv").read_text() == reviews(range(5))


def test_tune_prints_a_command_that_learns_the_winner(tamis):
    # Only the order of the words tells the labels apart.
    tamis.write("it's.csv",
                "body,stars\n" + "dog bites man,1\nman bites dog,2\n" * 20)
    words = ("tune", "--text-column", "body", "--label-column", "stars",
             "it's.csv")
    [result] = tamis.lines(*words, "--json")
    ranking = result["ranking"]
    assert ranking[0]["accuracy"] == 1 and ranking[0]["ngrams"] > 1
    assert ranking[-1]["accuracy"] < 1
    assert len({one["kind"] for one in ranking}) == 4
    assert tamis(*words).out.endswith(result["command"] + "\n")
    tamis(*shlex.split(result["command"])[1:])
    assert tamis.info("MODEL")["kind"] == ranking[0]["kind"]
