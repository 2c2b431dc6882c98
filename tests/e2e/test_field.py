"""The spam flag on real mail, when some labels are wrong.

The mail is the SpamAssassin corpus, which corpora/fetch.py downloads.
bench/field.py measures the same at greater length.
"""

import base64
import email.utils
import random
import shutil
import subprocess

import pytest

from daemon import Daemon
from program import ROOT, Tamis


class Site:
    """Four fifths of the corpus to learn, and a fifth to test on."""

    def __init__(self):
        subprocess.run([ROOT / "corpora/fetch.py"], check=True)
        mail = sorted((ROOT / "corpora/data/mail").glob("*/*.eml"))
        random.Random(1).shuffle(mail)
        self.hard = [path for path in mail if "hard-ham" in path.name]
        self.train = [path for i, path in enumerate(mail) if i % 5]
        self.ham, self.spam = (only(label, mail[::5])
                               for label in ("ham", "spam"))


def only(label, mail):
    return [path for path in mail if path.parent.name == label]


def index(tamis, mail, label=None):
    return tamis.write("list/index", "".join(
        f"{label or path.parent.name} {path}\n" for path in mail))


def flags(tamis, mail):
    return [result["label"] == "spam" and result["status"] == "sure"
            for result in tamis.score(index(tamis, mail))]


def share(tamis, mail):
    return sum(flags(tamis, mail)) / len(mail)


def report(tamis, label, mail, user=""):
    with Daemon(tamis, "-m", "model", "--quiet") as daemon:
        for path in mail:
            assert "outcome" in daemon.ask({
                "op": "learn", "label": label, "token": daemon.token(),
                "user": user, "message_base64":
                base64.b64encode(path.read_bytes()).decode()})[0]


@pytest.fixture(scope="module")
def site():
    return Site()


@pytest.fixture(scope="module")
def clean_model(site, tmp_path_factory):
    tamis = Tamis(tmp_path_factory.mktemp("clean"))
    tamis("learn", "-m", "model", index(tamis, site.train))
    return tamis.folder / "model"


@pytest.fixture
def trained(tamis, clean_model):
    shutil.copytree(clean_model, tamis.folder / "model")
    return tamis


def test_info_predicts_the_share_that_is_flagged(trained, site):
    info = trained.info()
    assert share(trained, site.spam) == pytest.approx(
        info["expected_flagged_share"], abs=0.05)
    assert 0.9 <= info["threshold"] < 1 and info["warnings"] == []
    trained("init", "-m", "model", "--threshold", 0.99999999)
    assert share(trained, site.spam) < 0.5
    assert "expected to be flagged" in trained.info()["warning"]
    trained("init", "-m", "model", "--threshold", "learned")
    assert trained.info() == info


def test_spam_among_the_ham_lessons(tamis, site):
    wrong = only("spam", site.train)[:30]
    tamis("learn", "-m", "model", index(tamis, site.train))
    tamis("learn", "-m", "model", index(tamis, wrong, "ham"))
    tamis("rebuild", "-m", "model")
    assert share(tamis, site.spam) >= 0.88
    assert sum(flags(tamis, site.ham)) <= 2


def test_ten_spam_reported_as_ham(trained, site):
    report(trained, "ham", site.spam[:10])
    assert share(trained, site.spam[10:]) >= 0.88
    trained("rebuild", "-m", "model")
    assert share(trained, site.spam[10:]) >= 0.88


def test_reported_spam_is_flagged_when_it_returns(trained, site):
    missed = [path for path, flag in zip(site.spam, flags(trained, site.spam))
              if not flag]
    assert len(missed) >= 5
    report(trained, "spam", missed)
    assert all(flags(trained, missed))
    trained("rebuild", "-m", "model")
    assert all(flags(trained, missed))


def test_a_poisoner_is_found_and_undone(trained, site):
    report(trained, "ham", site.ham[:40], "honest")
    report(trained, "ham", site.spam[:60] + site.ham[40:50], "poisoner")
    for _ in range(2):
        first, second = trained.info()["users"]
        assert (first["name"], second["name"]) == ("poisoner", "honest")
        assert first["disputed"] >= 40 and second["disputed"] <= 1
        trained("rebuild", "-m", "model")
    assert "poisoner" in trained("info", "-m", "model").out
    trained("forget", "-m", "model", "--user", "poisoner", "--disputed")
    left, = (user for user in trained.info()["users"]
             if user["name"] == "poisoner")
    assert 10 <= left["lessons"]["ham"] == 70 - first["disputed"]
    assert share(trained, site.spam[60:]) >= 0.9


def sender(path):
    message = email.message_from_bytes(path.read_bytes())
    return email.utils.parseaddr(str(message["From"]))[1]


def test_ham_of_a_kind_never_taught(tamis, site):
    tamis("learn", "-m", "model",
          index(tamis, [path for path in site.train if path not in site.hard]))
    lost = [path for path, flag in zip(site.hard, flags(tamis, site.hard))
            if flag]
    assert len(lost) <= 0.15 * len(site.hard)
    assert share(tamis, site.spam) >= 0.92

    rescued = lost[:20]
    report(tamis, "ham", rescued)
    rest = [path for path in site.hard if path not in rescued]
    assert share(tamis, rest) <= 0.03
    assert share(tamis, site.spam) >= 0.85
    senders = set(map(sender, rescued))
    assert not any(flags(tamis, [path for path in site.hard
                                 if sender(path) in senders]))


def test_an_explanation_leads_with_what_is_particular(trained, site):
    for result in trained.lines("explain", "--json", "--top", 0, "-m", "model",
                                index(trained, site.spam[:20])):
        names = [each["feature"] for each in result["contributions"]]
        assert not {"header=to", "mime-version:0"} & set(names)
        assert "(common in headers)" in names[-2:]
        assert sum(each["weight"] for each in result["contributions"]
                   ) == pytest.approx(result["score"] - result["prior"])
