"""The milter protocol, with a scripted mail server."""

import pytest

from clients import Milter, added_headers, deleted_headers
from daemon import Daemon
from letters import (DOUBTFUL, HAM, OTHER_VERDICTS, SPAM, forged, padded,
                     spam_probability)
from samples import learn_mail

CONTINUE = (b"c", b"")
DELETIONS = [("x-spam-flag", 3), ("x-spam-flag", 2), ("x-spam-flag", 1),
             ("x-spam-status", 1), ("x-tamis-status", 1)]


@pytest.fixture
def serve(tamis):
    learn_mail(tamis)
    return lambda *words: Daemon(tamis, "-m", "model", "--milter",
                                 "127.0.0.1:0", *words)


@pytest.mark.parametrize("offer, answer, space", [
    ((6, 0x1fffff), (6, 0x18c3c3), " "),
    ((7, 0), (6, 0), ""),
    ((2, 0x7f), (2, 0x43), "")])
def test_each_version_gets_the_same_verdict(serve, tamis, offer, answer,
                                            space):
    with serve() as daemon, Milter(daemon, *offer) as milter:
        assert (milter.version, milter.options) == answer
        assert milter.actions == 0x31
        for letter in (DOUBTFUL, padded(DOUBTFUL, 300_000)):
            expected = spam_probability(tamis.score("-", stdin=letter)[0])
            assert (added_headers(milter.scan(letter))["X-Spam-Probability"]
                    == space + expected)
        milter.send(b"Q")
        assert milter.read() is None


def test_forged_headers_go_from_the_last(serve):
    with serve("--max-message-size", "100K") as daemon, \
            Milter(daemon) as milter:
        for letter in (SPAM, HAM, padded(SPAM, 1 << 20)):
            replies = milter.scan(OTHER_VERDICTS + forged(letter))
            assert deleted_headers(replies) == DELETIONS
            assert deleted_headers(replies[:5]) == DELETIONS
            assert added_headers(replies)["X-Tamis-Status"] == " sure"
            assert replies[-1] == CONTINUE


def test_own_headers(serve):
    with serve("--own-headers") as daemon, Milter(daemon) as milter:
        replies = milter.scan(forged(SPAM))
    assert deleted_headers(replies) == [("x-tamis-status", 1)]
    assert added_headers(replies)["X-Tamis-Flag"] == " YES"
    assert all(name.startswith("X-Tamis-") for name in added_headers(replies))


def test_stalwart_may_repeat_the_headers_in_the_body(serve):
    repeated = DOUBTFUL.partition(b"\n\n")[0] + b"\n\n" + DOUBTFUL
    with serve() as daemon, Milter(daemon, 6, 0x42) as stalwart, \
            Milter(daemon) as postfix:
        assert stalwart.scan(repeated) == stalwart.scan(DOUBTFUL)
        # From any other server, that is text which the reader will see.
        assert postfix.scan(repeated) != postfix.scan(DOUBTFUL)


def test_a_message_leaves_nothing_behind(serve):
    with serve() as daemon, Milter(daemon) as milter:
        expected = milter.scan(DOUBTFUL)
        milter.begin(forged(SPAM), b"{auth_authen}\0bob\0")
        milter.send(b"A")
        assert milter.scan(DOUBTFUL) == expected
        milter.begin(forged(SPAM), b"{auth_authen}\0bob\0")  # No abort.
        assert milter.scan(DOUBTFUL) == expected


def test_authenticated_mail_only_loses_its_forgeries(serve):
    with serve("--milter-action", "reject") as daemon, \
            Milter(daemon) as milter:
        replies = milter.scan(forged(SPAM), b"{auth_authen}\0bob\0")
        assert deleted_headers(replies) == DELETIONS
        assert replies[5:] == [CONTINUE]
        # As maddy writes it.
        assert milter.scan(SPAM, b"auth_authen\0bob\0") == [CONTINUE]
        assert milter.scan(SPAM, b"{auth_authen}\0\0")[-1][0] == b"y"


@pytest.mark.parametrize("action, commands", [
    ("mark", b"hhhhhc"), ("quarantine", b"hhhhhqc"), ("reject", b"y")])
def test_only_sure_spam_gets_the_action(serve, action, commands):
    with serve("--milter-action", action) as daemon, Milter(daemon) as milter:
        assert b"".join(reply[0] for reply in milter.scan(SPAM)) == commands
        for letter in (HAM, DOUBTFUL):
            assert {reply[0] for reply in milter.scan(letter)} == {b"h", b"c"}


@pytest.mark.parametrize("junk", [b"\0\0\0\0", b"POST / HTTP/1.1\r\n",
                                  b"\0\0\0\1?"])
def test_another_protocol_is_cut_off(serve, junk):
    with serve() as daemon, Milter(daemon) as milter:
        milter.connection.sendall(junk)
        assert milter.read() is None


def test_a_session_may_idle_but_a_message_may_not_stall(serve):
    with serve("--request-timeout", "2") as daemon, \
            Milter(daemon) as idle, Milter(daemon) as stalled:
        idle.event(b"M", b"<alice@example.org>\0", 0x4000)
        stalled.begin(SPAM)
        assert stalled.read() is None
        assert idle.scan(SPAM)[-1] == CONTINUE
