"""Correcting, undoing, copying and protecting a model."""

import datetime
import os
import shutil
import stat
import struct
import subprocess
import tempfile

import pytest

import reader
from program import PROGRAM, Tamis
from samples import learn_mail, learn_reviews, mbox, message, reviews


def teach(tamis, label, content, *words):
    """Learns one message, and returns what was reported."""
    return tamis(
        "learn",
        "-m",
        "model",
        "--label",
        label,
        *words,
        tamis.write("one.eml", content),
    ).err


def learn(tamis, rows, *words, model="model", code=0):
    return tamis(
        "learn", "-m", model, *words, tamis.write("rows.tsv", rows), code=code
    ).err


def forget(tamis, *words, **options):
    return tamis("forget", "-m", "model", *words, **options).err


def lessons(tamis, model="model"):
    return tamis.info(model)["lessons"]


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    "deliver",
    [
        lambda m: m,
        lambda m: m.replace(b"\n", b"\r\n"),
        lambda m: b"From a@example.net Mon Jan  4 09:00:00 2027\n" + m + b"\n",
        lambda m: b"Return-Path: <>\nDelivered-To: b@example.test\n"
        b"Received: from a\n\tby b\nX-Spam-Flag: YES\n" + m,
        lambda m: m.replace(b"Subject: ", b"Subject:\n "),
    ],
    ids=["same", "crlf", "mbox", "headers", "folded"],
)
def test_a_message_keeps_its_identity(tamis, deliver):
    original = message("spam", 1)
    assert "spam: 1 learned" in teach(tamis, "spam", original)
    digest = tamis.info()["digest"]
    assert "0 learned, 1 known" in teach(tamis, "spam", deliver(original))
    assert tamis.info()["digest"] == digest
    assert "1 relabelled" in teach(tamis, "ham", deliver(original))
    assert lessons(tamis) == {"ham": 1}
    assert "ham: 1 forgotten" in forget(tamis, "-", stdin=deliver(original))
    assert lessons(tamis) == {}
    assert "1 unknown" in forget(tamis, "-", stdin=original)


def test_two_messages_with_one_id_stay_two(tamis):
    teach(tamis, "spam", message("spam", 1))
    teach(tamis, "spam", message("spam", 1) + b"One more line.\n")
    assert lessons(tamis) == {"spam": 2}


def test_learn_then_forget_restores_the_digest(tamis):
    learn_mail(tamis)
    before = tamis.info()["digest"]
    for numbers in (range(100, 101), range(100, 103), range(100, 400)):
        tamis.write("more.mbox", mbox("spam", numbers))
        tamis("learn", "-m", "model", "--label", "ham", "more.mbox")
        assert tamis.info()["digest"] != before
        forget(tamis, "more.mbox")
        assert tamis.info()["digest"] == before


@pytest.mark.parametrize("selector", ["batch", "user", "since"])
def test_undo_restores_earlier_labels(tamis, selector):
    learn_mail(tamis, count=20)
    before = tamis.info()
    value = "mistake"
    if selector == "since":
        value = datetime.datetime.now(datetime.timezone.utc).isoformat()
    tamis.write(
        "mixed.mbox", mbox("ham", range(5)) + mbox("spam", range(17, 24))
    )
    assert (
        "spam: 4 learned, 3 known, 5 relabelled"
        in tamis(
            "learn",
            "-m",
            "model",
            "--label",
            "spam",
            "--batch",
            "mistake",
            "--user",
            "mistake",
            "mixed.mbox",
        ).err
    )
    assert [
        (batch["name"], batch["lessons"]) for batch in tamis.info()["batches"]
    ] == [
        ("ham", {"ham": 20}),
        ("spam", {"spam": 20}),
        ("mistake", {"spam": 9}),
    ]

    assert "spam: 9 forgotten" in forget(
        tamis, f"--{selector}", value, "--dry-run"
    )
    assert lessons(tamis) == {"ham": 15, "spam": 29}
    assert "spam: 9 forgotten\n5 restored" in forget(
        tamis, f"--{selector}", value
    )
    assert tamis.info() == before


def test_undo_until_a_time_spares_later_lessons(tamis):
    learn(tamis, "pos\tearly\n")
    now = datetime.datetime.now(datetime.timezone.utc).isoformat()
    learn(tamis, "neg\tlate\n")
    forget(tamis, "--until", now)
    assert lessons(tamis) == {"neg": 1}


@pytest.mark.parametrize(
    "name", ["<1.spam@example.net>", "1.spam@example.net", "first.eml"]
)
def test_forgetting_by_id_removes_every_version(tamis, name):
    tamis.write("first.eml", message("spam", 1))
    tamis("learn", "-m", "model", "--label", "spam", "first.eml")
    teach(tamis, "ham", message("spam", 1))
    teach(tamis, "spam", message("spam", 2))
    forget(tamis, "--id", name)
    assert [batch["lessons"] for batch in tamis.info()["batches"]] == [
        {"spam": 1}
    ]


def test_rebuild_erases_what_was_forgotten(tamis):
    learn_mail(tamis, count=40)
    secret = message("ham", 99) + b"xylophone\n"
    teach(tamis, "ham", secret, "--user", "confidant")
    teach(tamis, "spam", secret)
    learn_mail(tamis, count=60)  # This puts it in the snapshot too.
    key = struct.pack("<I", reader.token("xylophone") >> 32 & ~1)

    def traces():
        return {
            file.name
            for file in (tamis.folder / "model").iterdir()
            if key in file.read_bytes() or b"confidant" in file.read_bytes()
        }

    assert traces() == {"log", "snapshot"}
    teach(tamis, "ham", message("ham", 98) + b"xylophone\n")
    tamis("filter", "-m", "model", stdin=secret)
    assert traces() == {"log", "snapshot", "snapshot-scoring"}
    forget(tamis, "-", stdin=message("ham", 98) + b"xylophone\n")
    forget(tamis, "-", stdin=secret)
    tamis("export", "-m", "model", "backup")
    assert key not in (tamis.folder / "backup").read_bytes()
    tamis("rebuild", "-m", "model")
    assert traces() == set()


def test_a_poisoned_batch_leaves_no_trace(tamis):
    poison = (
        reviews(range(30, 90))
        .replace("pos\t", "junk\t")
        .replace("neg\t", "pos\t")
    )
    for model in ("clean", "model"):
        learn_reviews(tamis, model)
        if model == "model":
            learn(tamis, poison, "--batch", "poison")
        learn(tamis, reviews(range(100, 130)), model=model)
    forget(tamis, "--batch", "poison")
    for model in ("clean", "model"):
        tamis("rebuild", "-m", model)
    assert tamis.info()["digest"] == tamis.info("clean")["digest"]
    assert tamis.score("reviews.tsv") == tamis.score(
        "reviews.tsv", model="clean"
    )


def test_automatic_lessons_give_way_to_people(tamis):
    chosen, guessed, confirmed, corrected = (
        message("ham", n) for n in range(4)
    )
    teach(tamis, "ham", chosen)
    assert "1 skipped" in teach(tamis, "spam", chosen, "--automatic")
    for content in (guessed, confirmed, corrected):
        teach(tamis, "spam", content, "--automatic")
    assert "1 known" in teach(tamis, "spam", confirmed)
    assert "1 skipped" in teach(tamis, "ham", confirmed, "--automatic")
    assert "1 relabelled" in teach(tamis, "ham", corrected)
    assert lessons(tamis) == {"ham": 2, "spam": 2}
    forget(tamis, "--automatic")
    assert lessons(tamis) == {"ham": 2, "spam": 1}


def test_a_users_lessons_are_theirs_alone(tamis):
    tamis("init", "-m", "model", "--per-user")
    learn_mail(tamis)
    teach(tamis, "ham", message("ham", 200))
    tamis.write("liked.mbox", mbox("spam", range(40)))

    def scores(user):
        return tamis.score("--user", user, "liked.mbox")

    shared = tamis.score("liked.mbox")
    assert {result["label"] for result in shared} == {"spam"}
    assert (
        "40 learned"
        in tamis(
            "learn",
            "-m",
            "model",
            "--label",
            "ham",
            "--user",
            "one",
            "liked.mbox",
        ).err
    )
    assert {result["label"] for result in scores("one")} == {"ham"}
    assert scores("other") == tamis.score("liked.mbox") == shared
    forget(tamis, "--user", "one")
    assert scores("one") == shared


def test_a_file_is_skipped_only_while_it_is_live(tamis):
    rows = reviews(range(10))
    learn(tamis, rows, "--batch", "first")
    assert "rows.tsv is skipped" in learn(tamis, rows)
    assert lessons(tamis) == {"neg": 10, "pos": 10}
    forget(tamis, "--batch", "first")
    assert "pos: 10 learned" in learn(tamis, rows)
    learn(tamis, rows, "--again")
    assert lessons(tamis) == {"neg": 20, "pos": 20}


def test_a_cumulative_export_is_not_counted_twice(tamis):
    learn(tamis, reviews(range(10)))
    grown = reviews([*range(13), 0])
    assert "20 of its 28 rows" in learn(tamis, grown, code=65)
    assert "pos: 4 learned, 10 known" in learn(tamis, grown, "--only-new")
    assert lessons(tamis) == {"neg": 14, "pos": 14}


def test_a_row_is_its_id_and_its_text(tamis):
    rows = "id\tlabel\ttext\n1\tpos\tfine\n1\tpos\tgood\n2\tpos\tfine\n"
    assert "pos: 3 learned" in learn(tamis, rows)
    assert "0 learned, 2 known" in learn(
        tamis, rows.replace("2\tpos", "2\tneg")
    )
    assert lessons(tamis) == {"neg": 1, "pos": 2}


def test_forgetting_an_observation_takes_the_latest(tamis):
    learn(tamis, "pos\tsame words\nneg\tsame words\n")
    assert "neg: 1 forgotten" in forget(tamis, "-", stdin="same words\n")
    assert lessons(tamis) == {"pos": 1}


def test_an_export_is_a_whole_backup(tamis):
    learn_mail(tamis)
    teach(tamis, "spam", message("ham", 3), "--batch", "slip")
    tamis("export", "-m", "model", "backup")
    tamis("import", "-m", "copy", "backup")
    assert tamis.info("copy") == tamis.info()
    assert tamis.score("ham.mbox", model="copy") == tamis.score("ham.mbox")
    tamis("forget", "-m", "copy", "--batch", "slip")
    assert lessons(tamis, "copy") == {"ham": 80, "spam": 80}

    assert "--force" in tamis("import", "-m", "copy", "backup", code=73).err
    assert lessons(tamis, "copy") == {"ham": 80, "spam": 80}
    tamis("import", "-m", "copy", "--force", "backup")
    assert tamis.info("copy") == tamis.info()


@pytest.mark.parametrize(
    "kind", ["corrected", "multinomial", "bernoulli", "complement"]
)
def test_merged_shards_equal_one_run(tamis, kind):
    for model, numbers in (
        ("whole", range(50)),
        ("a", range(20)),
        ("b", range(20, 50)),
    ):
        learn(tamis, reviews(numbers), "--kind", kind, model=model)
    tamis("export", "-m", "b", "b.tamis")
    assert (
        "pos: 50 learned, 20 known"
        in tamis("merge", "-m", "model", "a", "b.tamis", "a").err
    )
    merged = tamis.info()
    assert merged["digest"] == tamis.info("whole")["digest"]
    assert (
        "pos: 0 learned, 100 known"
        in tamis("merge", "-m", "model", "b", "a", "model").err
    )
    assert tamis.info() == merged


def test_merging_again_keeps_a_later_correction(tamis):
    teach(tamis, "ham", message("ham", 1))
    tamis("export", "-m", "model", "backup")
    teach(tamis, "spam", message("ham", 1))
    tamis("merge", "-m", "model", "backup")
    assert lessons(tamis) == {"spam": 1}


def test_merge_refuses_other_options(tamis):
    learn_reviews(tamis)
    learn(tamis, reviews([1]), "--ngrams", "1", model="other")
    before = tamis.info()
    assert "--ngrams" in tamis("merge", "-m", "model", "other", code=64).err
    assert tamis.info() == before


def test_models_and_exports_are_private(tamis):
    umask = os.umask(0)
    try:
        learn_reviews(tamis)
        tamis("export", "-m", "model", "backup")
    finally:
        os.umask(umask)
    model = tamis.folder / "model"
    assert (mode(model), mode(tamis.folder / "backup")) == (0o700, 0o600)
    assert {
        file.name: mode(file) for file in model.iterdir()
    } == dict.fromkeys(["lock", "log", "snapshot", "token"], 0o600)


def test_access_that_was_granted_outlasts_a_rebuild(tamis):
    learn_reviews(tamis)
    files = [tamis.folder / "model" / name for name in ("log", "snapshot")]
    for file in files:
        file.chmod(0o640)
    tamis("rebuild", "-m", "model")
    assert [mode(file) for file in files] == [0o640, 0o640]


def test_root_leaves_a_model_to_its_owner():
    if os.geteuid() != 0:
        pytest.skip("only root can act for another user")
    owner = 12345
    with tempfile.TemporaryDirectory() as folder:  # One that all can reach.
        tamis = Tamis(folder)
        model = tamis.folder / "model"
        os.chown(tamis.folder, owner, owner)
        program = shutil.copy(PROGRAM, tamis.folder)

        def as_owner(*words):
            subprocess.run(
                [program, *words, "-m", model],
                check=True,
                user=owner,
                group=owner,
                extra_groups=[],
            )

        as_owner("init")
        for name in ("lock", "snapshot"):
            (model / name).unlink()
        learn_reviews(tamis)
        tamis("export", "-m", "model", "backup")
        tamis("import", "-m", "model", "--force", "backup")
        assert {
            (file.stat().st_uid, file.stat().st_gid)
            for file in model.iterdir()
        } == {(owner, owner)}
        as_owner("forget", "--batch", "reviews")
        as_owner("rebuild")
        assert lessons(tamis) == {}


@pytest.mark.parametrize("kind", ["corrected", "multinomial"])
def test_the_format_page_is_enough_for_a_second_reader(tamis, kind):
    tamis("init", "-m", "model", "--kind", kind, "--ngrams", "2")
    learn(tamis, "id\tlabel\ttext\n1\tpos\tgone\n2\tpos\tTwice twice\n")
    learn(
        tamis,
        "id\tlabel\ttext\n2\tneg\tTwice twice\n",
        "--batch",
        "b",
        "--user",
        "u",
    )
    forget(tamis, "--id", "1")
    tamis("export", "-m", "model", "backup")
    word = reader.token("twice")
    for name in ("model/log", "backup"):
        options, (lesson,) = reader.read((tamis.folder / name).read_bytes())
        assert (options["kind"], options["profile"]) == (kind, "text")
        assert (lesson.label, lesson.batch, lesson.user) == ("neg", "b", "u")
        assert lesson.features == {
            word >> 32: 2,
            reader.mix(word, word) >> 32: 1,
        }
