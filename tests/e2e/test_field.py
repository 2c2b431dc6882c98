"""The spam flag on real mail, when labels are few or wrong.

The mail is the SpamAssassin corpus, which corpora/fetch.py downloads.
bench/field.py measures the same at greater length.
"""

import base64
import email.utils
import random
import re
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
        self.mail = mail
        self.hard = [path for path in mail if "hard-ham" in path.name]
        self.train = [path for i, path in enumerate(mail) if i % 5]
        self.ham, self.spam = (only(label, mail[::5])
                               for label in ("ham", "spam"))


def only(label, mail):
    return [path for path in mail if path.parent.name == label]


def having(mail, pattern):
    """The messages whose headers match."""
    return [path for path in mail if re.search(
        pattern, path.read_bytes().partition(b"\n\n")[0], re.I | re.M)]


def without(mail, some):
    some = set(some)
    return [path for path in mail if path not in some]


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


def learn(tamis, mail):
    tamis("learn", "-m", "model", index(tamis, mail))


def now_and_after_a_replay(tamis):
    yield
    tamis("rebuild", "-m", "model")
    yield


@pytest.fixture(scope="module")
def site():
    return Site()


@pytest.fixture(scope="module")
def clean_model(site, tmp_path_factory):
    tamis = Tamis(tmp_path_factory.mktemp("clean"))
    learn(tamis, site.train)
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


def test_the_past_flags_what_comes_next(trained, site):
    assert share(trained, site.spam) >= 0.91
    assert sum(flags(trained, site.ham)) <= 1


def test_each_message_is_scored_and_then_learned(tamis, site):
    mail = site.mail[:2000]
    result, = tamis.lines("eval", "--online", "--json", "--top", 0,
                          index(tamis, mail))
    assert result["spam_caught"] >= 0.84 * len(only("spam", mail))
    assert result["ham_lost"] <= 4
    assert result["one_minus_roca_percent"] <= 0.15


def test_wrong_labels_among_the_lessons(trained, site):
    for real, given, period in ("spam", "ham", 50), ("ham", "spam", 200):
        trained("learn", "-m", "model",
                index(trained, only(real, site.train)[::period], given))
    trained("rebuild", "-m", "model")
    assert share(trained, site.spam) >= 0.9
    assert sum(flags(trained, site.ham)) <= 1


@pytest.mark.parametrize("ham, spam, least, most", [
    (200, 1200, 0.86, 2), (2000, 50, 0.5, 1)])
def test_one_label_has_few_lessons(tamis, site, ham, spam, least, most):
    learn(tamis,
          only("ham", site.train)[:ham] + only("spam", site.train)[:spam])
    assert share(tamis, site.spam) >= least
    assert sum(flags(tamis, site.ham)) <= most


def test_ten_spam_reported_as_ham(trained, site):
    report(trained, "ham", site.spam[:10])
    for _ in now_and_after_a_replay(trained):
        assert share(trained, site.spam[10:]) >= 0.88


def test_one_user_teaches_spam_as_ham(trained, site):
    report(trained, "ham", site.spam[:100], "eve")
    for _ in now_and_after_a_replay(trained):
        assert share(trained, site.spam[100:]) >= 0.86


def test_one_user_junks_ham(trained, site):
    report(trained, "spam", site.ham[:100], "eve")
    for _ in now_and_after_a_replay(trained):
        assert sum(flags(trained, site.ham[100:])) <= 2


def test_one_user_junks_a_known_newsletter(tamis, site):
    issues = having(site.hard, rb"^From:.*newsletter\.online\.com")
    learn(tamis, without(site.train, issues) + issues[:50])
    report(tamis, "spam", issues[50:53], "eve")
    for _ in now_and_after_a_replay(tamis):
        assert flags(tamis, issues[53:83]) == [False] * 30


def test_twenty_users_report_mistakes(tamis, site):
    learn(tamis, site.train[:2000])
    chance = random.Random(1)
    stream = site.train[2000:]
    for path, flag in zip(stream, flags(tamis, stream)):
        label = path.parent.name
        if flag != (label == "spam") and chance.random() < 0.5:
            tamis("learn", "-m", "model", "--label", label, "--user",
                  f"user{chance.randrange(20)}", path)
    for _ in now_and_after_a_replay(tamis):
        assert share(tamis, site.spam) >= 0.93
        assert sum(flags(tamis, site.ham)) <= 2


def test_one_report_stops_a_campaign_for_everyone(trained, site):
    results = trained.score(index(trained, site.spam))
    _, worst = min((result["probabilities"]["spam"], path)
                   for result, path in zip(results, site.spam))
    again = [trained.write(f"spam/{n}.eml", worst.read_bytes().replace(
        b"\n\n", b"\n\nHello, customer %d.\n" % n, 1)) for n in range(5)]
    assert not any(flags(trained, again))
    report(trained, "spam", [worst], "bob")
    for _ in now_and_after_a_replay(trained):
        assert all(flags(trained, again))


@pytest.mark.parametrize("name", [rb"linux\.ie", rb"sourceforge\.net"])
def test_the_spam_of_a_new_list_does_not_junk_its_ham(tamis, site, name):
    its = having(site.mail, name)
    learn(tamis, without(site.mail, its))
    report(tamis, "spam", only("spam", its)[:30])
    assert share(tamis, only("ham", its)) <= 0.02
    tamis("rebuild", "-m", "model")
    assert share(tamis, only("ham", its)) <= 0.03


def test_headers_that_only_spam_has_had_do_not_junk_known_ham(tamis, site):
    spam = only("spam", site.train)[:500]
    ham = having(only("ham", site.train), rb"^List-Id:")[:1000]
    learn(tamis, spam + ham)
    results = tamis.score(index(tamis, spam))
    _, typical = max((result["probabilities"]["spam"], path)
                     for result, path in zip(results, spam))
    headers = re.sub(rb"(?im)^content-.*\n([ \t].*\n)*", b"",
                     typical.read_bytes().partition(b"\n\n")[0] + b"\n")
    moved = [tamis.write(f"ham/{n}.eml", headers + b"\n"
                         + path.read_bytes().partition(b"\n\n")[2])
             for n, path in enumerate(ham[:100])]
    assert share(tamis, moved) <= 0.05


def test_reported_spam_is_flagged_when_it_returns(trained, site):
    missed = [path for path, flag in zip(site.spam, flags(trained, site.spam))
              if not flag]
    assert len(missed) >= 5
    report(trained, "spam", missed)
    for _ in now_and_after_a_replay(trained):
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
    learn(tamis, without(site.train, site.hard))
    lost = [path for path, flag in zip(site.hard, flags(tamis, site.hard))
            if flag]
    assert len(lost) <= 0.08 * len(site.hard)
    assert share(tamis, site.spam) >= 0.95

    tamis("init", "-m", "model", "--threshold", 0.7)
    assert share(tamis, site.hard) <= 0.3
    tamis("init", "-m", "model", "--threshold", "learned")

    rescued = lost[:20]
    report(tamis, "ham", rescued)
    rest = without(site.hard, rescued)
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
