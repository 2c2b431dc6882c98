"""What earlier releases stored, and the files that only score.

tests/data/make_models.py and make_weights.py wrote them, with the released
commits. They are never written again.
"""

import base64
import json
import os
import shutil
import subprocess
import tempfile

import pytest

import reader
import samples
from daemon import Daemon, wait_until
from program import PROGRAM, ROOT, Tamis

KINDS = ["corrected", "multinomial", "bernoulli", "complement", "table"]


def stored(version, name):
    return ROOT / f"tests/data/format{version}" / name


def restore(tamis, version, name):
    tamis.write("model/log", stored(version, name + ".log").read_bytes())
    return json.loads(stored(version, "expected.json").read_text())[name]


def check_whole(tamis, expected, exact, model="model"):
    """With `exact`, the results are those of the release that stored it."""
    info = tamis.info(model)
    assert info["lessons"] == expected["lessons"]
    assert info["batches"] == expected["batches"]
    check_results(tamis, expected, exact, model)


def check_results(tamis, expected, exact, model):
    results = tamis.score(tamis.write(expected["file"], expected["probe"]),
                          model=model)
    for result, old in zip(results, expected["results"], strict=True):
        assert result["label"] == old["label"]
        for name in ["posteriors"] + ["probabilities"] * exact:
            assert result.get(name) == pytest.approx(old.get(name), abs=1e-9)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", [*KINDS, "per-user", "mail"])
def test_a_stored_model_opens_whole_and_can_be_undone(tamis, version, name):
    expected = restore(tamis, version, name)
    log = (tamis.folder / "model/log").read_bytes()
    check_whole(tamis, expected, exact=version == 2 and name != "mail")
    assert tamis.info()["format_version"] == version
    assert (tamis.folder / "model/log").read_bytes() == log
    if name == "mail":
        assert "1 known" in tamis("learn", "-m", "model", "--label", "ham",
                                  "-", stdin=samples.message("ham", 3)).err
    else:
        report = tamis("forget", "-m", "model", "--user", "editor").err
        assert ("1 restored" in report) == (name != "per-user")
        assert tamis.info()["lessons"] == {"pos": 41, "neg": 41}
    info = tamis.info()
    assert info["format_version"] == 3
    assert info["options"]["recipe"] == "standard-2"


def test_an_upgraded_model_reads_korean_as_its_lessons_were_read(tamis):
    def tokens(model):
        return tamis("tokens", "-m", model, "-", stdin="정말 재미있는 영화").out

    tamis.write("model/log", reader.write(
        ((kind, payload.replace(b"ngrams=2", b"ngrams=3")) for _, kind, payload
         in reader.records(stored(2, "corrected.log").read_bytes())), 2))
    before = tokens("model")
    assert "part:" in before
    tamis("merge", "-m", "merged", "model")
    tamis("rebuild", "-m", "model")
    tamis("init", "-m", "model", "--priors", "uniform")
    tamis("export", "-m", "model", "export")
    tamis("import", "-m", "imported", "export")
    assert tamis.info()["format_version"] == 3
    for model in ("model", "merged", "imported"):
        assert tokens(model) == before
    samples.learn_reviews(tamis, "new")
    assert "syllables:" in tokens("new") and "syllables:" not in before
    tamis("merge", "-m", "new", "model")


def test_a_recipe_keeps_its_bits(tamis):
    for name in ("corrected", "per-user", "mail"):
        shutil.rmtree(tamis.folder / "model", ignore_errors=True)
        assert restore(tamis, 2, name)["digest"] == tamis.info()["digest"]


def test_a_recipe_of_a_later_release_is_refused(tamis):
    samples.learn_reviews(tamis)
    log = (tamis.folder / "model/log").read_bytes()
    assert reader.read(log)[0]["recipe"] == "standard-2"
    tamis.write("later/log", reader.write(
        (kind, payload.replace(b"standard-2", b"standard-9"))
        for _, kind, payload in reader.records(log)))
    assert "upgrade" in tamis("info", "-m", "later", code=65).err


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_export_is_read_imported_and_merged(tamis, version):
    expected = restore(tamis, version, "corrected")
    export = stored(version, "corrected.export")
    tamis("import", "-m", "imported", export)
    tamis("merge", "-m", "merged", export)
    for model in (export, "imported", "merged"):
        check_whole(tamis, expected, version == 2 and model == export, model)
    for model in ("imported", "merged"):
        assert tamis.info(model)["options"]["recipe"] == "standard-2"


@pytest.mark.parametrize("name", ["corrected", "bernoulli", "table",
                                  "per-user"])
def test_stored_weights_give_their_results(tamis, name):
    check_results(tamis, restore(tamis, 2, name), True,
                  stored(2, name + ".weights"))


def check_every_verdict(tamis, name, model):
    expected = json.loads(stored(2, "weights/expected.json").read_text())[name]
    tamis.write(expected["file"], expected["probe"])
    results = tamis.score(*expected["words"], expected["file"], model=model)
    for result, old in zip(results, expected["results"], strict=True):
        for member, value in old.items():
            assert result[member] == (value if isinstance(value, str)
                                      else pytest.approx(value, abs=1e-9))
    return results


@pytest.mark.parametrize("name", ["mail", "strict", "users", "topics",
                                  "multinomial", "complement", "loans"])
def test_stored_weights_keep_every_rule_of_their_release(tamis, name):
    results = check_every_verdict(tamis, name, stored(2, "weights/" + name))
    if name == "mail":
        assert {"headers", None} == {result.get("rule") for result in results}
        assert any("not enough like" in result.get("reason", "")
                   for result in results)


def test_a_stored_filter_keeps_its_verdicts_until_it_changes(tamis):
    tamis.write("model/log", stored(2, "weights/mail.log").read_bytes())
    tamis("export", "-m", "model", "--weights", "weights")
    tamis("export", "-m", "model", "export")
    for model in ("model", "weights", "export"):
        check_every_verdict(tamis, "mail", model)
    tamis("learn", "-m", "model", "--label", "spam", "-",
          stdin=samples.message("spam", 500))
    info = tamis.info()
    assert (info["format_version"], info["threshold"]) == (3, 0.9)
    assert info["lessons"] == {"ham": 401, "spam": 62}


def test_moving_to_the_new_format_retires_nothing(tamis):
    """Memory is now counted otherwise, so the limit rises if it has to."""
    records = list(reader.records(stored(2, "corrected.log").read_bytes()))
    tamis.write("model/log", reader.write(
        (kind, payload.replace(b"max-memory=1073741824", b"max-memory=40000"))
        for _, kind, payload in records))
    before = tamis.info()
    tamis("rebuild", "-m", "model")
    after = tamis.info()
    assert (after["lessons"], after["retired"]) == (before["lessons"], 0)
    assert 40000 < after["memory_bytes"] <= after["options"]["max_memory"]


def test_format_1_opens_in_a_directory_that_cannot_be_written():
    with tempfile.TemporaryDirectory() as folder:  # One that all can reach.
        tamis = Tamis(folder)
        expected = restore(tamis, 1, "corrected")
        program = shutil.copy(PROGRAM, folder)
        os.chmod(folder, 0o755)
        (tamis.folder / "model").chmod(0o555)
        user = {"user": 12345} if os.geteuid() == 0 else {}
        info = json.loads(subprocess.check_output(
            [program, "info", "--json", "-m", "model"], cwd=folder, **user))
        assert os.listdir(tamis.folder / "model") == ["log"]
        (tamis.folder / "model").chmod(0o755)
    assert info["batches"] == expected["batches"]


@pytest.mark.parametrize("version", [1, 2])
def test_a_daemon_upgrades_its_model(tamis, version):
    expected = restore(tamis, version, "per-user")
    with Daemon(tamis, "-m", "model"):
        wait_until(lambda: tamis.info()["format_version"] == 3)
    check_whole(tamis, expected, exact=False)


@pytest.mark.parametrize("options", [
    [], ["--per-user"], ["--kind", "complement"], ["--threshold", "0.7"]])
@pytest.mark.parametrize("how", [[], ["--weights"]])
def test_a_file_gives_the_models_own_results(tamis, options, how):
    tamis("init", "-m", "model", *options)
    samples.learn_mail(tamis)
    tamis("forget", "-m", "model", "-", stdin=samples.message("ham", 1))
    for label, user in (("spam", "one"), ("other", "")):
        tamis("learn", "-m", "model", "--label", label, "--user", user, "-",
              stdin=samples.message("ham", 200 + len(user)))
    tamis("export", "-m", "model", *how, "file")
    probe = tamis.write("probe.mbox", samples.mbox("ham", range(198, 205))
                        + samples.mbox("spam", range(198, 202)))
    spam = samples.message("spam", 300)
    for words, stdin in ((["score", "--output", "jsonl", probe], b""),
                         (["explain", "--json", probe], b""),
                         (["filter"], spam)):
        ours, theirs = (tamis(*words, "--user", "one", "-m", model,
                              stdin=stdin).out for model in ("file", "model"))
        assert ours == theirs
    with Daemon(tamis, "-m", "file") as daemon:
        reply, = daemon.ask(
            {"message_base64": base64.b64encode(spam).decode()})
    assert reply["probabilities"] == tamis.score(
        "-", stdin=spam)[0]["probabilities"]
    assert "only read" in tamis("learn", "-m", "file", "--label", "ham", "-",
                                stdin=spam, code=64).err


def test_weights_are_no_backup_and_their_damage_shows(tamis):
    samples.learn_reviews(tamis)
    tamis("export", "-m", "model", "--weights", "weights")
    for words in (["import", "-m", "copy"], ["merge", "-m", "model"]):
        assert "no lessons" in tamis(*words, "weights", code=65).err
    tamis("export", "-m", "weights", "backup", code=64)
    data = (tamis.folder / "weights").read_bytes()
    for bad in (data[:20], data[:-1], data[:-1] + bytes([data[-1] ^ 1])):
        assert "not a whole file of weights" in tamis(
            "score", "-m", tamis.write("bad", bad), "reviews.tsv", code=65).err
