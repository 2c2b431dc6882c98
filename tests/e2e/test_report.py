"""What the charts and lists of eval's report say."""

import random
import re

from samples import reviews


def report(tamis, *words):
    [result] = tamis.lines("eval", "--json", "--report", "a.html", *words)
    return result, (tamis.folder / "a.html").read_text()


def test_a_label_s_first_row_is_not_called_wrong(tamis):
    rows = reviews(range(40)) + "neg\tlovely superb warm clever mislabelled\n"
    rows += "".join(f"new{n}\tlovely newcomer\n" for n in range(30))
    _, html = report(tamis, "--online", tamis.write("a.tsv", rows))
    mistakes = html.partition("Worst mistakes")[2]
    assert "mislabelled" in mistakes and "newcomer" not in mistakes


def test_the_learning_curve_ends_at_the_headline(tamis):
    rng = random.Random(1)
    rows = "".join(f"{rng.choice('ab')}\tw{rng.randrange(30)} x{number}\n"
                   for number in range(200))
    result, html = report(tamis, "--folds", 5, tamis.write("a.tsv", rows))
    points = re.findall(r"([\d.]+) with \d+ lessons", html)
    assert len(points) == 6 and points[-1] == f"{result['accuracy']:.4f}"


def test_each_label_of_a_table_has_its_own_colour(tamis, browser):
    report(tamis, "--folds", 2, "--kind", "table", tamis.write(
        "a.csv", "x,label\n" + "".join(f"a,l{n}\n" for n in range(40)) * 2))
    browser.get((tamis.folder / "a.html").as_uri())
    bars = browser.execute_script(
        "return [...document.querySelectorAll('.bars i')].map(bar =>"
        " [bar.title, getComputedStyle(bar).backgroundColor])")
    assert len({label for label, _ in bars}) == 40
    assert len({colour for _, colour in bars}) == 40
