"""learn --unlabelled."""

import random

import pytest

import samples

TOPICS = ("art", "law", "sea")


def text(topic, number, style=""):
    """A few of a topic's 300 words among common ones, so that a few lessons
    have met few of them. A style adds words that say nothing of the topic."""
    rng = random.Random(f"{topic} {number}")
    words = [f"{topic}{rng.randrange(300)}" for _ in range(5)]
    words += [f"w{rng.randrange(200)}" for _ in range(5)]
    words += [f"{style}{rng.randrange(200)}" for _ in range(200) if style]
    return " ".join(rng.sample(words, len(words)))


def write(tamis, name, numbers, labelled=True):
    return tamis.write(name, "".join(
        (f"{topic}\t" if labelled else "") + text(topic, number) + "\n"
        for number in numbers for topic in TOPICS))


def measure(tamis, file="test.tsv"):
    return tamis.lines("eval", "-m", "model", "--json", file)[0]


@pytest.fixture
def taught(tamis):
    tamis("learn", "-m", "model", "--ngrams", 1, "--batch", "first",
          write(tamis, "few.tsv", range(15)))
    write(tamis, "rows.txt", range(100, 600), labelled=False)
    write(tamis, "test.tsv", range(1000, 1200))
    return tamis


def guess(tamis, *words, **options):
    return tamis("learn", "-m", "model", "--unlabelled",
                 *(words or ["rows.txt"]), **options)


def test_guesses_help_are_no_lessons_and_can_be_undone(taught):
    before, was = measure(taught), taught.info()
    assert "held-out accuracy" in guess(taught).err
    after, info = measure(taught), taught.info()
    assert 1 - after["accuracy"] < (1 - before["accuracy"]) / 3
    assert after["calibration_error"] < before["calibration_error"] + 0.02
    assert info["lessons"] == was["lessons"]
    assert info["guessing"]["documents"] == 1500
    assert info["guessing"]["guesses"].keys() == set(TOPICS)
    assert info["recent_accuracy"] == pytest.approx(
        info["guessing"]["accuracy_after"])
    assert info["batches"][-1]["unlabelled"] == 1500
    assert len(taught.lines("suggest", "-m", "model", "--top", 2000,
                            "--output", "jsonl", "rows.txt")) == 1500
    taught("forget", "-m", "model", "--batch", "unlabelled")
    assert taught.info()["digest"] == was["digest"]
    assert "guessing" not in taught.info()


def test_they_are_renewed_and_follow_the_lessons(taught):
    guess(taught)
    digest = taught.info()["digest"]
    guess(taught)
    assert taught.info()["digest"] == digest
    other = write(taught, "other.txt", range(600, 700), labelled=False)
    guess(taught, "--dry-run", other)
    assert taught.info()["digest"] == digest
    guess(taught, other)
    assert taught.info()["guessing"]["documents"] == 300
    guess(taught, "--batch", "more", "rows.txt")
    assert taught.info()["guessing"]["documents"] == 1800
    taught("forget", "-m", "model", other)
    assert taught.info()["guessing"]["documents"] == 1500

    taught("learn", "-m", "model", "-", "--format", "tsv", stdin="".join(
        f"{topic.upper()}S\t{text(topic, number)}\n"
        for number in range(20, 35) for topic in TOPICS))
    taught("forget", "-m", "model", "--batch", "first")
    assert taught.info()["guessing"]["guesses"].keys() == {
        "ARTS", "LAWS", "SEAS"}


def test_commands_say_what_becomes_of_the_texts(taught):
    assert "earlier" not in guess(taught).err
    assert " 1500 unlabelled\n" in taught("info", "-m", "model").out
    write(taught, "more.txt", range(700, 800), labelled=False)
    said = guess(taught, "--dry-run", "more.txt").err
    assert "300 unlabelled texts in place of the batch's earlier 1500" in said
    for what in ["--batch", "unlabelled"], ["rows.txt"]:
        assert "unlabelled texts: 1500 forgotten" in taught(
            "forget", "-m", "model", "--dry-run", *what).err


def test_texts_that_find_no_room_are_counted(taught):
    room = 4 * taught.info()["disk_bytes"]
    taught("init", "-m", "model", "--max-disk", room)
    said = guess(taught).err
    kept = taught.info()["guessing"]["documents"]
    assert 0 < kept < 500
    assert f"{500 - kept} texts or old lessons retired" in said


def test_a_lesson_overrides_a_guess(taught):
    guess(taught)
    row = text("art", 100)
    assert taught.score("-", stdin=row)[0]["label"] == "art"
    taught("learn", "-m", "model", "--label", "sea", "-", stdin=row)
    assert taught.score("-", stdin=row)[0]["label"] == "sea"
    guess(taught)
    assert taught.info()["lessons"]["sea"] == 16
    taught("forget", "-m", "model", "-", stdin=row)
    assert taught.info()["lessons"]["sea"] == 15


def test_guesses_at_random_labels_confirm_nothing(tamis):
    """Neither the lessons nor the rows may vouch for themselves."""
    def rows(name, numbers):
        return tamis.write(name, "".join(
            f"{'ab'[number % 2]}\t{text('art', number)}\n"
            for number in numbers))

    accuracies = []
    for draw in range(4):
        tamis("learn", "-m", "model", "--batch", draw,
              rows("few.tsv", range(200 * draw, 200 * draw + 200)))
        if draw > 0:
            tamis("forget", "-m", "model", "--batch", draw - 1)
        guess(tamis, rows("rows.tsv", range(1000, 2000)))
        accuracies.append(tamis.info()["guessing"]["accuracy_after"])
    assert sum(accuracies) / len(accuracies) < 0.6
    own, fresh = (
        sum(abs(result["probability"] - 0.5) for result in tamis.score(file))
        for file in ("rows.tsv", rows("new.tsv", range(3000, 4000))))
    assert own < 1.5 * fresh + 10


def test_harmful_guesses_are_not_kept(tamis):
    # The texts fall into two styles, which cut across the labels and have far
    # more words.
    def rows(name, numbers):
        rng = random.Random(name)
        return tamis.write(name, "".join(
            f"{label}\t{text('art', f'{label}{number}', rng.choice('xy'))}"
            f" {label * 2}\n" for number in numbers for label in "ab"))

    tamis("learn", "-m", "model", "--ngrams", 1, rows("few.tsv", range(120)))
    digest = tamis.info()["digest"]
    assert "none are kept" in guess(tamis, rows("u.tsv", range(99, 999))).err
    assert tamis.info()["guessing"]["guesses"] == {}
    assert tamis.info()["digest"] == digest


def test_short_texts_do_not_all_get_one_label(tamis):
    # Only short texts have character 4-grams, so they resemble each other more
    # than the long texts of their own label.
    def rows(name, numbers):
        return tamis.write(name, "".join(
            f"{topic}\t" + " ".join(
                hashed(word) for part in range(3 + 5 * (number % 2))
                for word in text(topic, f"{number} {part}").split()) + "\n"
            for number in numbers for topic in TOPICS[:2]))

    def hashed(word):
        return "".join(random.Random(word).choices("aeinrst", k=7))

    tamis("learn", "-m", "model", rows("few.tsv", range(8)))
    short = rows("short.tsv", range(2000, 2400, 2))
    before = measure(tamis, short)["accuracy"]
    guess(tamis, rows("rows.tsv", range(100, 700)))
    assert 1 - measure(tamis, short)["accuracy"] < (1 - before) / 2


def test_every_copy_of_the_model_scores_alike(taught):
    guess(taught)
    taught("learn", "-m", "model", "--label", "art", "-",
           stdin=text("art", 77))
    expected = taught.score("rows.txt")
    taught("export", "-m", "model", "whole")
    taught("export", "-m", "model", "--weights", "weights")
    for cache in (taught.folder / "model").glob("snapshot*"):
        cache.unlink()
    for model in ("model", "whole", "weights"):
        assert taught.score("rows.txt", model=model) == expected
    taught("merge", "-m", "merged", "whole")
    taught("rebuild", "-m", "model")
    assert taught.info("merged")["digest"] == taught.info()["digest"]
    [why] = taught.lines("explain", "-m", "model", "--json", "--top", 1000,
                         "-", stdin=text("art", 100))
    assert why["score"] == pytest.approx(
        why["prior"] + sum(one["weight"] for one in why["contributions"]),
        abs=1e-3)


@pytest.mark.parametrize("options, message", [
    (None, "no model yet"), ([], "nothing to guess"),
    (["--kind", "multinomial"], "of another kind"),
    (["--multi-label"], "multi-label"), (["--profile", "mail"], "for mail")])
def test_a_model_that_cannot_guess_says_why(tamis, options, message):
    if options is not None:
        tamis("init", "-m", "model", *options)
    assert message in guess(tamis, "-", stdin=samples.sentence("pos", 1),
                            code=64).err
