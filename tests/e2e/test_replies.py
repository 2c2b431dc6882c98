"""Replies to the site's own mail are never flagged."""

import email.utils
import struct
import time

import pytest

from clients import Milter, added_headers, spamd_request
from daemon import Daemon, wait_until
from letters import HAM, SPAM, header, reply
from redis_server import Redis
from samples import learn_mail

DAY = 86400
LOGIN = b"{auth_authen}\0bob\0"
SITE = ("--authserv-id", "mx.example.test")


def sent(name, headers="", days=0):
    return (f"From: bob@example.test\nMessage-ID: <{name}@example.test>\n"
            f"Date: {email.utils.formatdate(time.time() - days * DAY)}\n"
            f"{headers}\nHello\n").encode()


def serve(tamis, *words, model="model"):
    return Daemon(tamis, "-m", model, "--milter", "127.0.0.1:0", *words)


def send(daemon, letter, *recipients, macros=LOGIN):
    with Milter(daemon) as milter:
        return milter.scan(letter, macros, recipients)


def status(tamis, letter, *words, model="model"):
    return header(tamis("filter", "-m", model, *words, stdin=letter).stdout,
                  "X-Tamis-Status")


@pytest.fixture(autouse=True)
def model(tamis):
    learn_mail(tamis)


def test_a_reply_is_trusted_through_every_door_after_a_restart(tamis):
    letter = reply("ann@example.net", "one")
    assert status(tamis, letter) == "sure"
    with serve(tamis) as daemon:
        send(daemon, sent("one"), b"Ann@Example.NET")
    with serve(tamis, "--milter-action", "reject") as daemon:
        headers = added_headers(send(daemon, letter, macros=b""))
        assert headers["X-Tamis-Status"] == " trusted"
        assert "X-Spam-Flag" not in headers
        for version in ("SPAMC/1.5", "RSPAMC/1.3"):
            said = daemon.exchange(
                spamd_request("REPORT", letter, version=version))
            assert b"False" in said and b"TAMIS_TRUSTED" in said
        assert b"TAMIS_TRUSTED" in daemon.http("POST", "/checkv2", letter)[1]
    assert status(tamis, letter) == "trusted"
    assert status(tamis, letter, "--ignore-sent") == "sure"
    assert tamis.info()["lessons"] == {"ham": 80, "spam": 80}

    # A reply that is sure ham keeps its points.
    marked = tamis("filter", "-m", "model",
                   stdin=reply("ann@example.net", "one", HAM)).stdout
    assert header(marked, "X-Tamis-Status") == "trusted"
    assert "score=-" in header(marked, "X-Spam-Status")


def test_a_reply_needs_the_id_and_the_recipient_of_one_message(tamis):
    with serve(tamis) as daemon:
        send(daemon, sent("one"), b"ann+shop@example.net", b"list@example.net")
        send(daemon, sent("two"), b"cy@example.net")
        send(daemon, sent("inbound"), b"cy@example.net", macros=b"")
        send(daemon, sent("away", "Auto-Submitted: auto-replied\n"),
             b"cy@example.net")
    with serve(tamis, "--ignore-sent") as daemon:
        send(daemon, sent("ignored"), b"cy@example.net")
    thread = (b"References: " + b"<old@example.net>\n " * 100
              + b"<one@example.test>\n\t<later@example.net>\n")
    for letter in (reply("Smith, Ann <ann@example.net>", "one"),
                   reply("list@example.net", "one"),
                   thread + reply("ann@example.net", "other")):
        assert status(tamis, letter) == "trusted"
    for author, name in [("cy@example.net", "one"), ("ann@example.net", "two"),
                         ("ann@example.org", "one"),
                         ("ann@example.net <eve@example.net>", "one"),
                         ("cy@example.net", "inbound"),
                         ("cy@example.net", "away"),
                         ("cy@example.net", "ignored")]:
        assert status(tamis, reply(author, name)) != "trusted", (author, name)


def test_a_reply_may_have_sloppy_headers_but_only_one_author(tamis):
    with serve(tamis) as daemon:
        send(daemon, sent("one"), b"ann@example.net",
             "ann@bücher.example".encode())
    for author in ("Ann <ann@example.net>;", "ann@example.net;",
                   "Ann <ann@bücher.example>"):
        assert status(tamis, reply(author, "one")) == "trusted", author
    assert status(tamis, reply("ann@bäcker.example", "one")) != "trusted"
    for name in ("Ann@example.net", "Shop: Ann", "Ann @ Shop", "Ann; Shop",
                 "Ann (Shop (UK))", r'"Ann \" <eve@example.net>"',
                 "'ann@example.net'"):
        letter = reply(f"{name} <ann@example.net>", "one")
        assert status(tamis, letter) == "trusted", name
    bare = reply("ann@example.net", "one").replace(b"<one@example.test>",
                                                   b"one@example.test")
    assert status(tamis, bare) == "trusted"
    for name in ("eve@example.net", "eve @ example.net", '"eve"@example.net',
                 "eve(a)@(b)example.net", "eve@localhost", "joann@example.net",
                 "Shop: eve@example.net;", "<eve@example.net>,", "Ann (Shop",
                 "ann@example.net, eve@example.net", 'Ann "Shop',
                 "'eve@example.net'"):
        letter = reply(f"{name} <ann@example.net>", "one")
        assert status(tamis, letter) != "trusted", name


def test_the_sites_verifier_vouches_for_a_correspondent(tamis):
    def result(text, letter):
        return status(tamis, b"Authentication-Results: mx.example.test; "
                      + text + b" header.from=example.net\n" + letter, *SITE)

    with serve(tamis) as daemon:
        send(daemon, sent("one"), b"ann@example.net")
    new = reply("ann@example.net", "unknown")
    assert result(b"dmarc=pass", new) == "trusted"
    assert result(b"dmarc=none", new) == "sure"
    assert result(b"dmarc=pass", reply("cy@example.net", "one")) == "sure"
    assert result(b"dmarc=none", reply("ann@example.net", "one")) == "trusted"
    assert result(b"spf=pass (client-ip=192.0.2.1; helo=example.net)",
                  reply("ann@example.net", "one")) == "trusted"
    assert result(b"dmarc=fail", reply("ann@example.net", "one")) == "sure"


def test_the_memory_ages_and_is_bounded(tamis):
    def age(days):
        slots = struct.iter_unpack("<Q", file.read_bytes())
        file.write_bytes(b"".join(struct.pack("<Q", slot and slot - days)
                                  for slot, in slots))

    file = tamis.folder / "model/sent"
    letter = reply("ann@example.net", "one")
    with serve(tamis) as daemon:
        send(daemon, sent("one"), b"ann@example.net")
        assert b"ann" not in file.read_bytes()
        assert file.stat().st_mode & 0o777 == 0o600
        age(89)
        assert status(tamis, letter) == "trusted"
        age(2)
        assert status(tamis, letter) == "sure"

        # Every slot has another message, of yesterday.
        yesterday = int(time.time()) // DAY - 1
        file.write_bytes(struct.pack("<Q", 1 << 40 | yesterday) * (1 << 20))
        send(daemon, sent("one"), b"ann@example.net")
        assert status(tamis, letter) == "trusted"
        assert file.stat().st_size == 8 << 20


def test_mail_goes_out_though_it_cannot_be_remembered(tamis):
    (tamis.folder / "model/sent").mkdir()
    with serve(tamis) as daemon:
        assert send(daemon, sent("one"), b"ann@example.net") == [(b"c", b"")]
        wait_until(lambda: "sent mail: cannot open" in daemon.log())
    assert status(tamis, reply("ann@example.net", "one")) == "sure"


@pytest.mark.parametrize("layout", ["maildir", "thunderbird", "takeout"])
def test_sent_folders_are_remembered_and_not_learned(tamis, layout):
    letters = [
        sent("new", 'To: "eve@example.net, Ann" <ann@example.net>,\n'
             " cy@example.net (Cy)\nBcc: di@example.net\n", days=80),
        sent("old", "To: ann@example.net\n", days=100)]

    def mbox(labels=b""):
        return b"".join(b"From - Mon Jan  4 09:00:00 2027\n" + labels + letter
                        for letter in letters)

    if layout == "maildir":
        tamis.write("mail/cur/0", HAM)
        for number, letter in enumerate(letters):
            tamis.write(f"mail/.Sent Items/cur/{number}:2,S", letter)
    elif layout == "thunderbird":
        tamis.write("mail/Inbox", b"From - Mon Jan  4 09:00:00 2027\n" + HAM)
        tamis.write("mail/Sent", mbox())
    else:
        tamis.write("mail", b"From - Mon Jan  4 09:00:00 2027\n"
                    b"X-Gmail-Labels: Inbox\n" + HAM
                    + mbox(b"X-Gmail-Labels: Sent\n"))
    command = ("learn", "-m", "model", "--label-from-folder", "mail")
    tamis(*command, "--dry-run")
    assert not (tamis.folder / "model/sent").exists()
    assert "1 sent message remembered" in tamis(*command).err
    assert tamis.info()["lessons"] == {"ham": 81, "spam": 80}
    for name in ("ann", "cy", "di"):
        assert status(tamis, reply(f"{name}@example.net", "new")) == "trusted"
    assert status(tamis, reply("eve@example.net", "new")) != "trusted"
    assert status(tamis, reply("ann@example.net", "old")) != "trusted"


def test_replies_are_learned_as_automatic_ham(tamis):
    letter = reply("ann@example.net", "one", HAM)
    with serve(tamis, "--learn-replies") as daemon:
        send(daemon, sent("one"), b"ann@example.net")
        for each in (SPAM, HAM, letter):
            send(daemon, each, b"bob@example.test", macros=b"")
        wait_until(lambda: "lesson via=reply" in daemon.log())
    assert tamis.info()["lessons"] == {"ham": 81, "spam": 80}
    assert [batch["automatic"] for batch in tamis.info()["batches"]
            if batch["name"].startswith("replies-")] == [True]
    tamis("learn", "-m", "model", "--label", "spam", "-", stdin=letter)
    assert tamis.info()["lessons"] == {"ham": 80, "spam": 81}


def test_a_cluster_shares_what_was_sent(tamis, tmp_path):
    def await_trust(model, name):
        letter = reply("ann@example.net", name)
        wait_until(lambda: status(tamis, letter, model=model) == "trusted")

    redis = Redis(tmp_path)
    log = ("--log", redis.url)
    try:
        with serve(tamis, *log) as first:
            send(first, sent("early"), b"ann@example.net")
            wait_until(lambda: redis.call("EXISTS tamis:head") == ":1")
            with serve(tamis, *log, model="second") as second:
                await_trust("second", "early")

                redis.kill()
                send(second, sent("meanwhile"), b"ann@example.net")
                await_trust("second", "meanwhile")
                wait_until(lambda: "sent mail: Redis" in second.log())
                redis.start()
                await_trust("model", "meanwhile")

                tamis.write("mail/.Sent/cur/1",
                            sent("saved", "To: ann@example.net\n"))
                tamis.write("mail/cur/1", HAM)
                tamis("learn", "-m", "model", *log, "--label-from-folder",
                      "mail")
                await_trust("second", "saved")
    finally:
        redis.kill()
