"""What the default model says when it is trained as people really train."""

import random

import pytest

import samples
from daemon import Daemon


def noisy_reviews(numbers, labels=("pos", "neg")):
    """Reviews whose words lean to their label only two times in three."""
    rows = []
    for number in numbers:
        for label in labels:
            rng = random.Random(f"noisy {label} {number}")
            other = "neg" if label == "pos" else "pos"
            words = [rng.choice(samples.WORDS[label if rng.random() < 2 / 3
                                              else other]) for _ in range(9)]
            rows.append(f"{label}\t{' '.join(words)}\n")
    return "".join(rows)


def test_probabilities_mean_what_they_say(tamis):
    tamis.write("train.tsv", noisy_reviews(range(2000)))
    tamis.write("test.tsv", noisy_reviews(range(2000, 4000)))
    for kind in ("corrected", "multinomial", "bernoulli", "complement"):
        result, = tamis.lines("eval", "--json", "--kind", kind, "--test",
                              "test.tsv", "train.tsv")
        assert 0.75 < result["accuracy"] < 0.9, kind
        assert result["calibration_error"] < 0.03, kind


def test_the_order_of_lessons_makes_no_difference(tamis):
    tamis("learn", "-m", "mixed", tamis.write("all.tsv",
                                              noisy_reviews(range(300))))
    for label in ("pos", "neg"):
        tamis("learn", "-m", "sorted",
              tamis.write("part.tsv", noisy_reviews(range(300), [label])))
    assert tamis.info("sorted")["digest"] == tamis.info("mixed")["digest"]


def test_one_sided_feedback_condemns_few(tamis):
    tamis("learn", "-m", "model", tamis.write("start.tsv",
                                              noisy_reviews(range(300))))
    assert "one_sided" not in tamis.info()
    tamis("learn", "-m", "model",
          tamis.write("more.tsv", noisy_reviews(range(300, 2000), ["neg"])))
    assert tamis.info()["one_sided"] == "neg"
    wrong = [result for result in tamis.score(tamis.write(
        "test.tsv", noisy_reviews(range(3000, 4000), ["pos"])))
        if result["label"] == "neg"]
    assert sum(result["status"] == "sure" for result in wrong) <= 10
    assert any("one-sided" in result.get("reason", "") for result in wrong)


@pytest.mark.parametrize("change", [
    lambda text: text.replace("e", "e<i hidden>x</i>"),
    lambda text: text.replace("e", "<i hidden>e</i>"),
    lambda text: f"{text} <i hidden>{samples.sentence('ham', 1, 300)}",
], ids=["hidden letters", "letters that show", "padding"])
def test_what_only_some_clients_show_does_not_dilute_spam(tamis, change):
    samples.learn_mail(tamis)
    text = samples.sentence("spam", 900, 40)
    # The first tags of a page are features, so both have the same ones.
    start = "Content-Type: text/html\n\n<p hidden>a</p>" + "<p>" * 300
    tamis.write("in/1.eml", start + change(text))
    tamis.write("in/2.eml", start + text)
    changed, plain = tamis.score("in")
    assert changed["label"] == plain["label"] == "spam"
    assert changed["probability"] >= plain["probability"] - 1e-9
    explained, = tamis.lines("explain", "-m", "model", "--json", "in/1.eml")
    assert explained["probabilities"] == changed["probabilities"]


def test_much_spam_and_little_ham_is_not_ready(tamis):
    for label, count in (("spam", 500), ("ham", 5)):
        tamis("learn", "-m", "model", "--label", label,
              tamis.write("in.mbox", samples.mbox(label, range(count))))
    result, = tamis.score("-", stdin=samples.message("spam", 900))
    assert (result["status"], result["reason"]) == (
        "not-ready", "needs 45 more ham")


def test_unfamiliar_text_is_unsure(tamis):
    samples.learn_reviews(tamis)
    result, = tamis.score("-", stdin="zzyzx qwfp\n")
    assert (result["status"], result["reason"]) == (
        "unsure", "nothing in it is familiar")


def test_a_correction_turns_a_near_copy_too(tamis):
    samples.learn_reviews(tamis, count=400)
    text = "the lovely plot of zzyzx was a superb waste of an evening"
    copy = text.replace("evening", "afternoon") + "\n"
    assert tamis.score("-", stdin=copy)[0]["label"] == "pos"
    tamis("learn", "-m", "model", "--label", "neg", "-", stdin=text)
    assert tamis.score("-", stdin=copy)[0]["label"] == "neg"


def test_padding_on_either_side_hides_no_word_of_a_spam(tamis):
    padding = " ".join(f"word{number}" for number in range(5000))
    spam = samples.sentence("spam", 1, 100)
    for body in (f"{padding} {spam}", f"{spam} {padding}"):
        result, = tamis.lines("tokens", tamis.write(
            "padded.eml", f"Subject: hello\n\n{body}"))
        assert set(spam.split()) <= set(result["features"])


def test_accents_compose_anywhere_in_a_long_word(tamis):
    decomposed, marks = tamis.lines(
        "tokens", "--ngrams", 1, "-",
        stdin="e\u0301" * 1000 + "\na" + "\u0301\u0323" * 250000 + "\n")
    assert decomposed["features"] == {"\xe9" * 1000: 1}
    assert len(marks["features"]) == 1


def test_a_category_is_one_however_it_is_spelled(tamis):
    tamis.write("a.csv", "member,town,label\nTRUE,Ze\u0301a,x\n")
    tamis.write("b.csv", "member,town,label\ntrue,Z\xe9a,x\n")
    for result in tamis.lines("tokens", "--kind", "table", "a.csv", "b.csv"):
        assert result["features"] == {"member=true": 1, "town=Z\xe9a": 1}


def test_labels_that_tie_share_alike(tamis):
    tamis.write("rows.tsv", "".join(
        f"label{label}\tword{label} filler{number}\n"
        for label in range(20) for number in range(20)))
    for kind in ("corrected", "multinomial"):
        tamis("learn", "-m", kind, "--kind", kind, "rows.tsv")
        blank, = tamis.score("-", model=kind, stdin="\n")
        assert blank["probability"] == pytest.approx(1 / 20)


def test_receipts_and_ids_keep_pipelined_changes_apart(tamis):
    samples.learn_reviews(tamis)
    with Daemon(tamis, "-m", "model") as daemon:
        row = {"text": "zzyzx qwfp", "token": daemon.token()}
        first, moved, other = daemon.ask(
            {"op": "learn", "id": "1", "label": "pos", **row},
            {"op": "learn", "id": "1", "label": "neg", **row},
            {"op": "forget", "id": "2", **row})
    for receipt in (first, moved):
        assert receipt["probability_after"] > 0.5
    assert moved["probability_before"] < 0.5
    assert other["outcome"] == "unknown"


def test_only_new_restores_a_row_of_a_file_learned_before(tamis):
    tamis.write("rows.csv", "id,text,label\n7,one,pos\n,two,neg\n")
    tamis("learn", "-m", "model", "rows.csv")
    tamis("forget", "-m", "model", "--id", 7)
    tamis("learn", "-m", "model", "--only-new", "rows.csv")
    assert tamis.info()["lessons"] == {"pos": 1, "neg": 1}


def test_protecting_a_misspelt_label_is_an_error(tamis):
    assert "'hma'" in tamis("init", "-m", "model", "--labels", "ham,spam",
                            "--protect", "hma=0.01", code=64).err


def test_a_run_of_one_label_between_replays_tilts_little(tamis):
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghijklmnop", k=6))
             for _ in range(2020)]
    neutral, telling = words[:20], {"pos": words[20:1420], "neg": words[620:]}

    def rows(labels):
        return "".join(
            f"{label}\t" + " ".join(rng.choices(neutral, k=10) +
                                    rng.choices(telling[label], k=3)) + "\n"
            for label in labels)

    def accuracy():
        return sum(result["label"] == label for result, label
                   in zip(tamis.score("test.tsv"), both)) / len(both)

    both = ["pos", "neg"] * 2000
    tamis.write("test.tsv", rows(both))
    tamis("learn", "-m", "model", tamis.write("start.tsv", rows(both)))
    before = accuracy()
    tamis("learn", "-m", "model", tamis.write("run.tsv", rows(["neg"] * 120)))
    assert accuracy() > before - 0.015
