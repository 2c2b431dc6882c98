"""Memory and disk level off, and no limit lets a message slip past."""

import random

import pytest

import reader
from daemon import Daemon, wait_until
from samples import learn_mail, message, sentence

LIMIT = 64 << 10
OPTIONS = [("--max-memory", "memory_bytes"), ("--max-disk", "disk_bytes")]


def stream(numbers):
    """Labelled texts whose vocabulary never stops growing."""
    for number in numbers:
        label = "neg" if number % 4 == 0 else "pos"
        rare = random.Random(number).getrandbits(48)
        yield label, f"{sentence(label, number, 6)} {rare:x}"


def learn(tamis, rows, *words, code=0):
    tamis.write(
        "rows.tsv", "".join(f"{label}\t{text}\n" for label, text in rows)
    )
    return tamis("learn", "-m", "model", *words, "rows.tsv", code=code).err


def log_size(tamis):
    """Without the removals, of which any number may come during a replay."""
    log = (tamis.folder / "model/log").read_bytes()
    return sum(len(payload) for _, kind, payload in reader.records(log)
               if kind != "RTIR")


def check_level(tamis, field, learned):
    info = tamis.info()
    assert LIMIT * 0.8 < info[field] <= LIMIT
    assert sum(info["lessons"].values()) + info["retired"] == learned
    assert abs(info["lessons"]["pos"] - 3 * info["lessons"]["neg"]) <= 4
    assert log_size(tamis) < 2 * info["disk_bytes"]
    assert (tamis.folder / "model/snapshot").stat().st_size < 4 * LIMIT
    results = tamis.score("-", stdin="lovely warm\nboring dull\n")
    assert [result["label"] for result in results] == ["pos", "neg"]


@pytest.mark.parametrize("option, field", OPTIONS)
def test_batches_level_off(tamis, option, field):
    tamis("init", "-m", "model", option, "64K")
    for end in range(600, 4000, 600):
        assert "old lessons retired" in learn(
            tamis, stream(range(end - 600, end))
        )
        check_level(tamis, field, end)


@pytest.mark.parametrize("option, field", OPTIONS)
def test_single_lessons_level_off(tamis, option, field):
    tamis("init", "-m", "model", option, "64K")
    with Daemon(tamis, "-m", "model", "--quiet") as daemon:
        for end in (600, 1200, 1800):
            replies = daemon.ask(
                *(
                    {
                        "op": "learn",
                        "label": label,
                        "text": text,
                        "token": daemon.token(),
                    }
                    for label, text in stream(range(end - 600, end))
                )
            )
            assert {reply["outcome"] for reply in replies} == {"learned"}
            wait_until(
                lambda: log_size(tamis) < 1.6 * tamis.info()["disk_bytes"]
            )
            check_level(tamis, field, end)


def test_automatic_lessons_retire_first_and_then_the_oldest(tamis):
    def rows(label, start, count):
        return [(label, f"word{n:04}") for n in range(start, start + count)]

    def batches():
        return {
            batch["name"]: sum(batch["lessons"].values())
            for batch in tamis.info()["batches"]
        }

    learn(tamis, rows("neg", 0, 20), "--batch", "few", "--ngrams", "1")
    learn(tamis, rows("pos", 100, 100), "--batch", "old")
    learn(tamis, rows("pos", 200, 100), "--batch", "new")
    learn(tamis, rows("pos", 300, 100), "--batch", "job", "--automatic")
    each = tamis.info()["disk_bytes"] // 320

    report = tamis("init", "-m", "model", "--max-disk", 270 * each).err
    assert f"{tamis.info()['retired']} old lessons retired" in report
    left = batches()
    assert 45 < left.pop("job") <= 53
    assert left == {"few": 17, "old": 100, "new": 100}

    learn(
        tamis, rows("pos", 401, 1), "--batch", "new", "--max-disk", 170 * each
    )
    left = batches()
    assert 50 < left.pop("old") < 59
    assert left == {"few": 11, "new": 101}


@pytest.mark.parametrize("rare, kept", [(5, range(5, 6)), (60, range(29, 34)),
                                        (3000, range(46, 51))])
def test_retirement_keeps_proportions_and_some_of_a_rare_label(tamis, rare,
                                                               kept):
    """Sorted rows, and more than a replay takes in at once."""
    rows = [("neg", f"a{n:05}") for n in range(rare)] + [
        ("pos", f"b{n:05}") for n in range(60000)]
    learn(tamis, rows, "--ngrams", 1, "--max-disk", 1024 * 96, "--batch", "b")
    lessons = tamis.info()["lessons"]
    assert 1000 < sum(lessons.values()) <= 1024
    assert lessons["neg"] in kept


def test_retirement_is_an_event_in_the_log(tamis):
    learn(tamis, stream(range(600)), "--max-disk", "64K")
    for number in range(600, 604):
        if "old lessons retired" in learn(tamis, stream([number])):
            break
    log = (tamis.folder / "model/log").read_bytes()
    assert [kind for _, kind, _ in reader.records(log)][-1] == "RTIR"
    assert len(reader.read(log)[1]) == sum(tamis.info()["lessons"].values())


@pytest.mark.parametrize("option", ["--max-memory", "--max-disk"])
def test_one_huge_document_does_not_empty_the_model(tamis, option):
    learn(tamis, stream(range(10)), option, "64K")
    before = tamis.info()
    huge = " ".join(map(str, range(20000)))
    assert option in learn(tamis, [("pos", huge)], code=65)
    assert tamis.info() == before


MIXED = b"Content-Type: multipart/mixed; boundary=b\n\n"
HTML = b"Content-Type: text/html\n\n"


@pytest.mark.parametrize("limit, before", [
    ("html", HTML + b"<b>" * 20000),
    ("parts", MIXED + b"--b\n" * 6000 + b"\n"),
    ("enclosures", b"Content-Type: message/rfc822\n\n" * 100 + b"\n"),
    ("headers", b"Content-Language: en\n" * 5000 + b"\n"),
    ("text", b"\n" + b" " * (3 << 20)),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_message_past_a_limit_is_judged_and_learned(tamis, limit, before):
    learn_mail(tamis)
    text = message("spam", 999).partition(b"\n\n")[2]
    path = tamis.write("a.eml", b"Subject: a\n" + before + text)
    features = tamis.lines("tokens", path)[0]["features"]
    assert {f"limit={limit}", text.split()[-1].decode()} <= set(features)
    assert tamis.score(path)[0]["label"] in ("ham", "spam")
    assert "1 learned" in tamis(
        "learn", "-m", "model", "--label", "spam", path).err
