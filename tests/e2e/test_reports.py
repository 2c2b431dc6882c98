"""A user's reports: personal at once, and shared within an allowance."""

import base64
import json
import random
import re
import struct
import time

import pytest

import reader
from clients import Milter, added_headers, spamd_request
from daemon import Daemon, wait_until
from letters import HAM, SPAM, header, reply, written_by
from redis_server import Redis
from samples import COMMON, WORDS, learn_mail, mbox, message

NEWS = ("garden roses tulips compost seeds harvest pruning soil frost bulbs "
        "mulch weeds orchard hedge spring water shade lawn").split()
AUTHORS = {
    "fixed": "Garden Weekly <news@garden.example>",
    "bare": "news@garden.example",
    "new-address": "Garden Weekly <issue.{}@mail.garden.example>",
    "new-name": '"Garden Weekly, issue {}" <news@garden.example>',
    "new-bare": "news-{}@garden.example\nList-Unsubscribe: <mailto:a@b.c>"}


def letter(author, words, number, host="garden.example"):
    chance = random.Random(f"{author} {number}")
    text = " ".join(chance.choices(words + COMMON, k=14))
    return (f"From: {author.format(number)}\nSubject: {text[:20]}\n"
            f"Message-ID: <{chance.getrandbits(60)}@{host}>\n"
            f"\n{text}\n").encode()


def issues(numbers, author=AUTHORS["fixed"]):
    return [letter(author, NEWS, number) for number in numbers]


def strangers(numbers):
    """Good mail, each message from another sender."""
    return [letter(f"writer{number}@example.org", WORDS["ham"], number,
                   "example.org") for number in numbers]


def copy(number):
    """One message of a campaign."""
    text = " ".join(f"{word}{n}" for n in range(8) for word in WORDS["spam"])
    return ("From: win@prize.example\nSubject: your prize\n"
            f"Message-ID: <{number}@prize.example>\n\n{text}\n").encode()


JUNKED, NEXT = issues(range(100, 103)), issues(range(200, 210))


def box(letters):
    return b"".join(b"From MAILER-DAEMON Mon Jan  4 09:00:00 2027\n" + one
                    + b"\n" for one in letters)


def mail(one):
    return {"message_base64": base64.b64encode(one).decode()}


def teach(tamis, label, letters, user="", model="model", command="learn"):
    """In one command. Returns what it says."""
    done = tamis(command, "-m", model, "--format", "mbox", "-",
                 *["--label", label] * bool(label),
                 *["--user", user] * bool(user), stdin=box(letters))
    return done.out + done.err


def report(tamis, label, letters, user, model="model"):
    """One at a time, so that each meets a model that has the one before."""
    for one in letters:
        teach(tamis, label, [one], user, model)


def flagged(tamis, letters, user="ann", model="model"):
    results = tamis.score("--user", user, "--format", "mbox", "-",
                          model=model, stdin=box(letters))
    assert len(results) == len(letters)
    return sum(result["flagged"] for result in results)


def personal(tamis, model="model"):
    return {user["name"]: user["personal"]
            for user in tamis.info(model)["users"]}


def make_site(tamis, *options, known=issues(range(50))):
    tamis("init", "-m", "model", *options)
    learn_mail(tamis)
    teach(tamis, "ham", known)


@pytest.fixture
def site(tamis):
    make_site(tamis)
    return tamis


@pytest.mark.parametrize("lessons", [50, 2])
@pytest.mark.parametrize("author", AUTHORS.values(), ids=AUTHORS)
def test_junking_a_newsletter_junks_it_for_that_user_alone(
        tamis, author, lessons):
    make_site(tamis, known=issues(range(lessons), author))
    later = issues(range(200, 210), author)
    for junked in (range(100, 103), range(103, 115)):
        report(tamis, "spam", issues(junked, author), "bob")
        for _ in "live", "replayed":
            assert flagged(tamis, later, "bob") >= 9
            assert flagged(tamis, later) == 0
            assert flagged(tamis, strangers(range(10)), "bob") == 0
            tamis("rebuild", "-m", "model")


def test_nor_is_a_newsletter_junked_for_all_if_its_issues_hardly_differ(tamis):
    def issue(number):
        chance = random.Random(number)
        words = " ".join(f"word{i}" for i in range(300)
                         if i % 10 or chance.random() < 0.5)
        return (f"From: news@garden.example\nSubject: News\n"
                f"Message-ID: <{number}@garden.example>\n\n{words}\n").encode()

    same = list(map(issue, range(63)))
    make_site(tamis, known=same[:50])
    report(tamis, "spam", same[50:53], "bob")
    assert flagged(tamis, same[53:], "bob") == 10
    assert {result["label"] for result in tamis.score(
        "--format", "mbox", "-", stdin=box(same[53:]))} == {"ham"}


def test_one_rescue_lets_that_sender_through_for_that_user(site):
    shop = [letter("Shop <shop@example.net>", WORDS["spam"], number,
                   "example.net") for number in range(20)]
    teach(site, "spam", shop[10:])
    assert flagged(site, shop[:10], "bob") == 10
    report(site, "ham", shop[:1], "bob")
    site("rebuild", "-m", "model")
    assert flagged(site, shop[:10], "bob") == 0
    assert flagged(site, shop[1:10]) >= 5
    # Phishing is often a copy of real mail.
    copy = written_by("eve@example.net", shop[0])
    assert site.score("--user", "bob", "-", stdin=copy) == site.score(
        "-", stdin=copy)
    assert flagged(site, [SPAM], "bob") == 1


@pytest.mark.parametrize("host", ["example.net", "example.org"])
def test_junking_forgeries_does_not_junk_the_colleague(site, host):
    def from_carol(label, numbers, host):
        return [letter("Carol <carol@example.org>", WORDS[label], number, host)
                for number in numbers]

    teach(site, "ham", from_carol("ham", range(20), "example.org"))
    report(site, "spam", from_carol("spam", range(20, 23), host), "bob")
    assert flagged(site, from_carol("spam", range(30, 40), host), "bob") >= 9
    assert flagged(site, from_carol("ham", range(40, 50), "example.org"),
                   "bob") == 0


SIGNED = "\nDKIM-Signature: v=1; d=example.org; b=x"
MAILER = "\nUser-Agent: Mozilla Thunderbird"


@pytest.mark.parametrize("real, forged", [
    ("Carol <carol@example.org>" + SIGNED, "Carol <carol@example.org>"),
    ("Carol <carol@example.org>" + MAILER, "carol@example.org"),
    ("Carol <carol@example.org>" + SIGNED, "Carol <ceo@example.org>" + SIGNED)
])
def test_nor_if_a_forgery_is_mild_and_claims_her_servers(site, real, forged):
    def from_carol(author, words, numbers):
        return [letter(author + "\nReceived: by mx.example.org", words, number,
                       "example.org") for number in numbers]

    teach(site, "ham", from_carol(real, WORDS["ham"], range(20)))
    report(site, "spam", from_carol(forged, WORDS["ham"], [20]), "bob")
    assert flagged(site, from_carol(forged, WORDS["ham"], [20]), "bob") == 1
    assert flagged(site, from_carol(real, WORDS["ham"], range(40, 50)),
                   "bob") == 0


def test_nor_if_both_first_came_to_the_sites_own_server(site):
    def from_carol(client, numbers):
        return [letter(f"carol@example.org\nReceived: from {client} by "
                       "mx.example.org", WORDS["ham"], number, client)
                for number in numbers]

    report(site, "spam", from_carol("evil1.example", [20]), "bob")
    assert flagged(site, from_carol("evil2.example", range(10)), "bob") >= 9
    assert flagged(site, from_carol("example.org", range(10)), "bob") == 0


def test_one_rescue_does_not_make_a_campaign_ham_for_others(site):
    teach(site, "spam", [copy(number) for number in range(12)])
    site("rebuild", "-m", "model")
    report(site, "ham", [copy(12)], "mal")
    assert flagged(site, [copy(13)], "mal") == 0
    [result] = site.score("--user", "eve", "-", stdin=copy(13))
    assert result["label"] == "spam"


def test_the_postmasters_lesson_outlasts_a_users_equal_report(site):
    spam = site.info()["lessons"]["spam"]
    report(site, "spam", JUNKED[:1], "bob")
    for _ in range(2):
        teach(site, "spam", JUNKED[:1])
        assert site.info()["lessons"]["spam"] == spam + 1
    site("forget", "-m", "model", "--user", "bob")
    assert site.info()["lessons"]["spam"] == spam + 1


@pytest.mark.parametrize("undone", [("ann", "bob"), ("bob", "ann")])
def test_a_report_stays_shared_until_all_who_made_it_are_undone(site, undone):
    spam = site.info()["lessons"]["spam"]
    for user in "ann", "bob", "ann", "bob":
        report(site, "spam", JUNKED[:1], user)
        assert site.info()["lessons"]["spam"] == spam + 1
    for user, left in zip(undone, (1, 0)):
        site("forget", "-m", "model", "--user", user)
        assert site.info()["lessons"]["spam"] == spam + left


def test_a_user_who_comes_round_to_the_sites_label_has_relabelled(site):
    report(site, "spam", JUNKED[:1], "bob")
    teach(site, "ham", JUNKED[:1])
    assert flagged(site, JUNKED[:1], "bob") == 1
    assert "1 relabelled" in teach(site, "ham", JUNKED[:1], "bob")
    assert flagged(site, JUNKED[:1], "bob") == 0


def test_junking_takes_back_automatic_ham_past_the_allowance_too(site):
    ham = site.info()["lessons"]["ham"]
    read = strangers(range(8))
    site("learn", "-m", "model", "--label", "ham", "--automatic",
         site.write("read.mbox", box(read)))
    report(site, "spam", read, "bob")
    assert personal(site)["bob"] > 0
    assert site.info()["lessons"]["ham"] == ham


@pytest.mark.parametrize("author", [
    "poster{}@example.com", "'Poster {}' via Gardeners <list@garden.example>"])
def test_junking_posts_does_not_junk_the_list(site, author):
    author += "\nList-Id: <list.garden.example>\nList-Unsubscribe: <x:y>"
    author = author.replace("{}@", "{0:c}@")
    teach(site, "ham", issues(range(97, 117), author))
    report(site, "spam", issues(range(117, 120), author), "bob")
    assert flagged(site, issues(range(117, 120), author), "bob") == 3
    assert flagged(site, issues([*range(97, 117), 120, 121], author),
                   "bob") == 0


@pytest.mark.parametrize("options", [(), ("--per-user",)])
@pytest.mark.parametrize("login", ["bob", "Bob@A.example", "bob+x@a.example"])
def test_one_person_is_one_user(tamis, login, options):
    make_site(tamis, *options)
    before = tamis.info()["lessons"]
    report(tamis, "spam", JUNKED, login)
    for name in ("BOB", "bob@a.example", "<Bob+news@A.Example>"):
        assert flagged(tamis, NEXT, name) >= 9
    assert flagged(tamis, NEXT, "bobby@a.example") == 0
    if login != "bob":
        assert flagged(tamis, NEXT, "bob@b.example") == 0
    tamis("forget", "-m", "model", "--user", "BOB+y@a.example")
    assert flagged(tamis, NEXT, login) == 0
    assert tamis.info()["lessons"] == before


def test_two_domains_have_two_allowances_and_two_undos(site):
    teach(site, "spam", strangers(range(4)), "bob@a")
    teach(site, "spam", strangers(range(4, 7)) + JUNKED[:1], "bob@b")
    assert personal(site) == {"bob@a": 1, "bob@b": 1}
    assert "several domains (a, b)" in site(
        "forget", "-m", "model", "--user", "bob", code=64).err
    site("forget", "-m", "model", "--user", "bob@a")
    assert personal(site) == {"bob@b": 1}
    assert flagged(site, NEXT, "bob@b") >= 9


@pytest.mark.parametrize("users", [("bob", "bob@a"),
                                   ("bob", "bob@a", "bob@b")])
def test_an_undo_for_another_domain_takes_nobodys_lessons(site, users):
    for number, user in enumerate(users):
        teach(site, "spam", strangers([number]), user)
    before = site.info()["users"]
    site("forget", "-m", "model", "--user", "bob@c")
    assert site.info()["users"] == before


def test_the_allowance_is_for_each_label_and_what_the_model_contradicts(site):
    report(site, "spam", strangers(range(8)), "bob")
    assert personal(site) == {"bob": 5}
    assert flagged(site, strangers(range(8)), "bob") == 8
    teach(site, "ham", [message("spam", n) for n in range(300, 305)], "bob")
    assert personal(site) == {"bob": 7}
    teach(site, "spam", [message("spam", n) for n in range(400, 407)], "ann")
    # spamc, run by the postmaster, names root.
    teach(site, "spam", strangers(range(10, 20)), "root")
    teach(site, "bulk", strangers(range(20, 30)), "bob")
    assert personal(site) == {"bob": 7, "ann": 0, "root": 0}


def test_a_model_that_is_not_ready_contradicts_nothing(tamis):
    learn_mail(tamis, count=20)
    teach(tamis, "spam", strangers(range(8)), "bob")
    assert personal(tamis) == {"bob": 0}


def test_agreement_lifts_the_allowance(site):
    for number, user in enumerate(["ann", "bob", "bob+x", "eve"]):
        teach(site, "spam", strangers(range(10 * number, 10 * number + 3)),
              user)
        report(site, "spam", issues([300 + number]), user)
    assert personal(site) == {"ann": 1, "bob": 5, "eve": 0}


def earlier(lesson, days):
    then = struct.unpack_from("<q", lesson, 48)[0] - days * 86400 * 10**6
    return lesson[:48] + struct.pack("<q", then) + lesson[56:]


@pytest.mark.parametrize("days, held_back", [(6, 2), (8, 0)])
def test_the_allowance_renews_after_a_week(site, days, held_back):
    teach(site, "spam", strangers(range(3)), "bob")
    site("export", "-m", "model", "export")
    site.write("export", reader.write(
        (kind, earlier(payload, days) if kind == "LESN" else payload)
        for _, kind, payload
        in reader.records((site.folder / "export").read_bytes())))
    site("import", "-m", "model", "--force", "export")
    teach(site, "spam", strangers(range(3, 5)), "bob")
    assert personal(site) == {"bob": held_back}


def test_a_change_of_mind_and_forgetting(site):
    before = site.info()["lessons"]
    report(site, "spam", JUNKED, "bob")
    report(site, "spam", JUNKED[1:2], "eve")
    report(site, "ham", JUNKED[2:], "bob")
    assert flagged(site, NEXT, "bob") == 0
    report(site, "spam", JUNKED[2:], "bob")
    assert flagged(site, NEXT, "bob") >= 9

    with Daemon(site, "-m", "model") as daemon:
        def forget(one, user):
            return daemon.ask({"op": "forget", **mail(one),
                               "user": user, "token": daemon.token()}
                              )[0]["outcome"]

        assert {forget(one, "Bob") for one in JUNKED} == {"forgotten"}
        assert flagged(site, NEXT, "bob") == 0
        # Neither another user's report nor the postmaster's lesson is Bob's.
        for one in (JUNKED[1], *issues([0])):
            assert forget(one, "bob") == "unknown"
        assert flagged(site, NEXT, "eve") >= 9
    teach(site, "", JUNKED[1:2], command="forget")
    assert flagged(site, NEXT, "eve") == 0
    assert site.info()["lessons"] == before


def test_undoing_a_user_restores_labels_and_raises_no_warning(site):
    before = site.info()
    for user in "ann", "eve":
        teach(site, "spam", JUNKED, user)
    teach(site, "spam", issues(range(50)), "bob")
    assert site.info()["lessons"]["ham"] == before["lessons"]["ham"] - 50
    for user in "bob", "ann", "eve":
        site("forget", "-m", "model", "--user", user)
    after = site.info()
    assert (after["lessons"], after["warnings"]) == (before["lessons"], [])


@pytest.mark.parametrize("options", [(), ("--per-user",)])
def test_reports_go_wherever_the_model_goes(tamis, options):
    make_site(tamis, *options)
    report(tamis, "spam", JUNKED, "bob")
    tamis("export", "-m", "model", "export")
    tamis("export", "-m", "model", "--weights", "weights")
    tamis("import", "-m", "imported", "export")
    for _ in range(2):
        tamis("merge", "-m", "merged", "export", "model")
    for model in ("export", "weights", "imported", "merged"):
        assert flagged(tamis, NEXT, "bob", model) >= 9
        assert flagged(tamis, NEXT, "ann", model) == 0
    for model in ("imported", "merged"):
        assert tamis.info(model)["users"] == tamis.info()["users"]
        assert tamis.info(model)["lessons"] == tamis.info()["lessons"]
    (tamis.folder / "model/snapshot").unlink()
    assert flagged(tamis, NEXT, "bob") >= 9


def test_the_user_with_the_most_reports_loses_them_first(tamis):
    make_site(tamis, "--max-memory", "2M")
    report(tamis, "spam", JUNKED, "bob")
    teach(tamis, "spam", strangers(range(6000)), "mallory")
    info = tamis.info()
    assert info["retired"] > 0 and info["memory_bytes"] <= 2 << 20
    assert info["lessons"]["ham"] == 130
    assert flagged(tamis, NEXT, "bob") >= 9


def test_a_cluster_has_one_allowance_and_all_reports(tamis):
    def junk(daemon, model, one):
        return daemon.ask({"op": "learn", "label": "spam", "user": "bob",
                           **mail(one),
                           "token": daemon.token(model)})[0].get("personal")

    make_site(tamis)
    redis = Redis(tamis.folder)
    try:
        tamis("merge", "-m", "a", "--log", redis.url, "model")
        with Daemon(tamis, "-m", "a", "--log", redis.url) as a, \
                Daemon(tamis, "-m", "b", "--log", redis.url) as b:
            assert not any(junk(a, "a", one) for one in strangers(range(3)))
            wait_until(lambda: personal(tamis, "b"))
            assert junk(b, "b", JUNKED[0])
            wait_until(lambda: flagged(tamis, NEXT, "bob", "a") >= 9)
            assert flagged(tamis, NEXT, "ann", "a") == 0
    finally:
        redis.kill()


def test_many_users_take_little_room(site):
    before = site.info()
    with Daemon(site, "-m", "model", "--quiet") as daemon:
        token = daemon.token()
        for first in range(0, 5000, 500):
            daemon.ask(*({"op": "learn", "label": "spam", "token": token,
                          "user": f"user{number % 100}",
                          **mail(one)} for number, one
                         in enumerate(strangers(range(first, first + 500)))))
    after = site.info()
    assert len(after["users"]) == 100 and after["retired"] == 0
    assert after["memory_bytes"] - before["memory_bytes"] < 5000 * 1500
    for number in (0, 1234, 4999):
        assert flagged(site, strangers([number]), f"user{number % 100}") == 1


def doors(tamis, daemon, one, *recipients):
    """(flagged, probability of spam) by each way of asking."""
    def from_text(text):
        return (bool(re.search(rb"X-Spam-Flag: YES|True ?;", text)), float(
            re.search(rb"(?i)probability:? ([\d.]+)", text)[1]))

    user = recipients[0] if len(recipients) == 1 else ""
    envelope = "".join(f"Rcpt: <{name}>\r\n" for name in recipients)
    with Milter(daemon) as milter:
        added = added_headers(milter.scan(
            one, b"", [name.encode() for name in recipients]))
    checked = json.loads(daemon.exchange(
        f"POST /checkv2 HTTP/1.0\r\n{envelope}Content-Length: {len(one)}"
        "\r\n\r\n".encode() + one).partition(b"\r\n\r\n")[2])
    return [
        from_text(tamis("filter", "-m", "model", "--user", user,
                        stdin=one).stdout),
        from_text(daemon.exchange(
            spamd_request("PROCESS", one, f"User: {user}\r\n"))),
        from_text(daemon.exchange(
            spamd_request("CHECK", one, envelope, "RSPAMC/1.3"))),
        ("X-Spam-Flag" in added, float(added["X-Spam-Probability"])),
        (checked["action"] == "add header", checked["spam_probability"])]


def test_every_door_passes_the_user_on(site):
    with Daemon(site, "-m", "model", "--milter", "127.0.0.1:0",
                "--allow-tell", "127.0.0.1") as daemon:
        daemon.exchange(spamd_request(
            "TELL", JUNKED[0],
            "Message-class: spam\r\nSet: local\r\nUser: bob\r\n"))
        daemon.http("POST", "/learnspam", JUNKED[1], {"Deliver-To": "eve@a"})
        for recipients, expected in (
                (["Bob+x@a"], True), (["eve@a"], True), (["ann@a"], False),
                (["bob@a", "ann@a"], False), (["ann@a", "bob@a"], False)):
            assert {flag for flag, _ in doors(site, daemon, NEXT[0],
                                              *recipients)} == {expected}
        assert [one["flagged"] for one in daemon.ask(*(
            {**mail(NEXT[0]), "user": user}
            for user in ("bob", "ann")))] == [True, False]


def remember_writing_to_ann(tamis):
    tamis.write("Maildir/.Sent/cur/1:2,S", "From: bob@example.test\n"
                "To: ann@example.net\nMessage-ID: <one@example.test>\n"
                f"Date: {time.strftime('%d %b %Y')} 00:00 +0000\n\nHello\n")
    tamis.write("Maildir/cur/2:2,S", message("ham", 0))
    tamis("learn", "-m", "model", "--label-from-folder", "Maildir")


@pytest.mark.parametrize("threshold", ["learned", "0.5", "0.99995"])
def test_one_number_decides_at_every_door(site, threshold):
    site("init", "-m", "model", "--threshold", threshold)
    remember_writing_to_ann(site)
    report(site, "spam", JUNKED, "bob")
    report(site, "ham", [message("spam", 1001)], "bob")
    shown = float(re.search(r"from probability ([\d.]+)",
                            site("info", "-m", "model").out)[1])
    assert shown == site.info()["threshold"]
    letters = [HAM, SPAM, NEXT[0], message("spam", 1008),
               reply("ann@example.net", "one"),
               *(letter("a@example.net", WORDS["spam"] + WORDS["ham"][:number],
                        number, "example.net") for number in range(0, 14, 2))]
    with Daemon(site, "-m", "model", "--milter", "127.0.0.1:0") as daemon:
        flags = 0
        for one in letters:
            answers = doors(site, daemon, one, "bob@a")
            assert {flag for flag, _ in answers} == {
                probability >= shown for _, probability in answers}
            assert len({flag for flag, _ in answers}) == 1
            flags += answers[0][0]
        assert 0 < flags < len(letters)
        assert daemon.metrics()['tamis_spam_total{model="model"}'] == 4 * flags


@pytest.mark.parametrize("ham", [0, 20])
def test_a_model_that_is_not_ready_gives_no_high_probability(tamis, ham):
    teach(tamis, "spam", [message("spam", number) for number in range(80)])
    if ham:
        tamis("learn", "-m", "model", "--label", "ham", "-",
              stdin=mbox("ham", range(ham)))
    marked = tamis("filter", "-m", "model", stdin=SPAM).stdout
    assert float(header(marked, "X-Spam-Probability") or 0) < 0.9
    assert tamis("explain", "-m", "model", "-", stdin=SPAM).out.startswith(
        "-: not flagged, by the rule 'not-ready'" if ham else "-: spam")


@pytest.mark.parametrize("options", [(), ("--per-user",)])
def test_explain_starts_with_the_flag_and_its_rule(tamis, options):
    make_site(tamis, *options)
    remember_writing_to_ann(tamis)
    report(tamis, "spam", JUNKED, "bob")
    tamis.write("list", "example.net\n")
    site = ("--never-flag", "list", "--authserv-id", "mx")
    signed = (b"Authentication-Results: mx; dmarc=pass "
              b"header.from=example.net\n" + SPAM)
    with Daemon(tamis, "-m", "model", *site) as daemon:
        for one, user, flag, rules, own in (
                (SPAM, "bob", True, ["score"], False),
                (NEXT[0], "ann", False, ["score"], False),
                (NEXT[0], "bob", True,
                 ["own-report", *["score"] * len(options)], True),
                (reply("ann@example.net", "one"), "", False, ["reply"], False),
                (signed, "", False, ["listed"], False)):
            words = ("explain", "-m", "model", "--user", user, *site, "-")
            for told in (*tamis.lines(*words, "--json", stdin=one),
                         *daemon.ask({"op": "explain", "user": user,
                                      **mail(one)})):
                assert (told["flagged"], told["own_lessons"]) == (flag, own)
                assert told["rule"] in rules
                assert told["trusted"] == (rules[0] in ("reply", "listed"))
            first, second, *_ = tamis(*words, stdin=one).out.splitlines()
            assert second.startswith(
                "  by its content alone: spam") == told["trusted"]
            assert first.partition(": ")[2].startswith(
                f"{'not ' * (not flag)}flagged, by the rule '{told['rule']}'")
            assert ("own lessons" in first) == own


MISSED = "of recent spam was missed"


def run_site(daemon, spam, ham):
    """Scores it all, and then users report the spam that was not flagged."""
    results = daemon.ask(*(mail(one) for one in spam + ham))
    token = daemon.token()
    daemon.ask(*({"op": "learn", "label": "spam", **mail(one),
                  "user": f"user{number % 3}", "token": token}
                 for number, (one, result) in enumerate(zip(spam, results))
                 if not result["flagged"]))
    return json.loads(daemon.http("GET", "/v1/models")[1])["models"][0]


def test_missed_spam_is_warned_of_until_it_is_caught(site):
    known = [message("spam", number) for number in range(300, 700)]
    with Daemon(site, "-m", "model", "--quiet") as daemon:
        model = run_site(daemon, strangers(range(40)) + known[:10], [HAM] * 50)
        assert model["expected_flagged_share"] > 0.8
        assert model["recent"]["missed_share"] == pytest.approx(0.8, abs=0.03)
        assert MISSED in model["warnings"][0]
        metrics = daemon.metrics()
        assert metrics['tamis_model_warnings{model="model"}'] == 1
        assert metrics['tamis_recent_missed_ratio{model="model"}'] > 0.7
        wait_until(lambda: MISSED in daemon.log())
    assert MISSED in site("info", "-m", "model").out
    with Daemon(site, "-m", "model", "--quiet") as daemon:
        assert run_site(daemon, known, [])["warnings"] == []


def test_a_healthy_site_whose_users_report_only_misses_has_no_warning(site):
    with Daemon(site, "-m", "model", "--quiet") as daemon:
        model = run_site(daemon, [SPAM] * 600 + strangers(range(60)),
                         [HAM] * 500)
    assert model["warnings"] == site.info()["warnings"] == []
    assert model["recent"]["missed_share"] == pytest.approx(0.1, abs=0.03)


def test_one_user_s_junked_ham_is_a_miss_only_beside_other_reports(site):
    def junk(letters, user):
        daemon.ask(*({"op": "learn", "label": "spam", "user": user,
                      "token": daemon.token(), **mail(one)}
                     for one in letters))
        return json.loads(daemon.http("GET", "/v1/models")[1])["models"][0]

    with Daemon(site, "-m", "model", "--quiet") as daemon:
        run_site(daemon, [SPAM] * 20, strangers(range(100)))
        junk(strangers(range(30)), "mallory")
        model = junk(strangers(range(30, 60)), "Mallory+x@example.test")
        assert model["warnings"] == []
        assert model["recent"]["missed_share"] == pytest.approx(0, abs=1e-3)
    assert site.info()["warnings"] == []
    with Daemon(site, "-m", "model", "--quiet") as daemon:
        model = junk(strangers(range(60, 70)), "bob")
    assert model["recent"]["missed_share"] == pytest.approx(0.5, abs=0.03)
    assert MISSED in model["warnings"][0]


def test_lessons_that_are_mostly_misses_raise_no_warning(site):
    with Daemon(site, "-m", "model", "--quiet") as daemon:
        for number, one in enumerate(strangers(range(100))):
            daemon.ask({"op": "learn", "label": "spam", "user": f"u{number}",
                        "token": daemon.token(), **mail(one)})
    site("rebuild", "-m", "model")
    site("init", "-m", "model", "--threshold", 0.999999)
    info = site.info()
    assert info["expected_flagged_share"] < 0.5 and info["warnings"] == []


def test_a_daemon_that_is_only_taught_has_missed_nothing(site):
    with Daemon(site, "-m", "model", "--quiet") as daemon:
        daemon.ask(*({"op": "learn", "label": "spam", "user": "bob",
                      **mail(one), "token": daemon.token()}
                     for one in strangers(range(40))))
    assert site.info()["warnings"] == []
