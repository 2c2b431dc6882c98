"""spamd's protocol and Exim's variant for Rspamd, byte by byte."""

import json
import re
import zlib

import pytest

from clients import read_all, spamd_request, tell
from daemon import Daemon
from letters import (DOUBTFUL, HAM, SPAM, crlf, forged, padded,
                     spam_probability)
from samples import learn_mail

OK = b"SPAMD/1.1 0 EX_OK\r\n"
PING = b"PING SPAMC/1.5\r\n\r\n"
ZLIB = "Compress: zlib\r\n"


@pytest.fixture
def daemon(tamis):
    learn_mail(tamis)
    with Daemon(tamis, "-m", "model", "--allow-tell", "127.0.0.0/8",
                "--max-message-size", "1M") as daemon:
        yield daemon


def test_each_verb(daemon, tamis):
    def reply(verb, version="SPAMC/1.5", letter=SPAM):
        return daemon.exchange(spamd_request(verb, letter, version=version))

    def sized(content, spam):
        return (OK + b"Content-length: %d\r\n" % len(content) + spam
                + b"\r\n" + content)

    marked = tamis("filter", "-m", "model", stdin=SPAM).stdout
    points = re.search(rb"score=(\d\.\d) ", marked)[1]
    spam = b"Spam: True ; %s / 5.0\r\n" % points
    report = ("TAMIS_SPAM: sure, spam probability %s\n" % spam_probability(
        tamis.score("-", stdin=SPAM)[0])).encode()
    report += b"---- ----------\n %s TAMIS_SPAM sure\n" % points

    assert daemon.exchange(PING) == b"SPAMD/1.5 0 PONG\r\n"
    assert reply("SKIP") == b""
    assert reply("CHECK") == OK + spam + b"\r\n"
    assert reply("SYMBOLS") == sized(b"TAMIS_SPAM", spam)
    assert reply("REPORT") == sized(report, spam)
    assert reply("REPORT_IFSPAM") == sized(report,
                                           spam.replace(b"True", b"Yes"))
    assert b"length: 0\r\nSpam: No ; -" in reply("REPORT_IFSPAM", letter=HAM)
    assert reply("PROCESS", letter=forged(SPAM)) == sized(marked, spam)
    assert reply("HEADERS") == sized(marked[:marked.index(b"\n\n") + 2], spam)

    assert reply("REPORT", "SPAMC/1.2") == OK + spam + b"\r\n" + report
    assert reply("SYMBOLS", "SPAMC/1.2") == OK + spam + b"\r\nTAMIS_SPAM\r\n"
    assert reply("PROCESS", "SPAMC/1.2") == sized(marked, b"")
    assert reply("CHECK", "RSPAMC/1.3").startswith(
        b"RSPAMD/1.3 0 EX_OK\r\nMetric: default; True; %s0 / 5.00 / 0.0\r\n"
        b"Action: add header\r\n" % points)


def test_every_framing_gives_the_same_report(daemon):
    request = spamd_request("REPORT", DOUBTFUL)
    expected = daemon.exchange(request)
    assert b"TAMIS_UNSURE: unsure (" in expected
    for other in (b"REPORT SPAMC/1.5\nOdd: header\n\n" + DOUBTFUL,
                  spamd_request("REPORT", crlf(DOUBTFUL)),
                  spamd_request("REPORT", zlib.compress(DOUBTFUL), ZLIB)):
        assert daemon.exchange(other) == expected
    with daemon.connect() as connection:  # No half-close.
        connection.sendall(request)
        assert read_all(connection) == expected


def test_haraka_gets_only_the_filters_own_spam_headers(daemon):
    def names(request):
        return re.findall(rb"(?im)^x-spam-(\S+):", daemon.exchange(request))

    letter = b"X-Spam-Score: -50\nx-spam-report: fine,\n\treally\n" + SPAM
    own = [b"Flag", b"Level", b"Status", b"Probability"]
    assert names(b"HEADERS SPAMC/1.4\r\nUser: default\r\n\r\n"
                 b"X-Haraka-UUID: 1\r\n" + crlf(letter)) == own
    # spamc replaces the message's headers with those of the reply.
    assert names(spamd_request("HEADERS", letter)) == [*own, b"Score",
                                                       b"report"]


def test_an_empty_message_does_not_come_back_empty(daemon):
    assert b"\r\n\r\nX-Spam-Status: No" in daemon.exchange(
        spamd_request("PROCESS", b""))


@pytest.mark.parametrize("request_, code", [
    (b"FROB SPAMC/1.5\r\n\r\n", 76),
    (b"hello\n", 76),
    (b"CHECK SPAMC/1.5\r\nno colon\r\n\r\n", 76),
    (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", 76),
    (spamd_request("CHECK", SPAM)[:-1], 76),
    (spamd_request("CHECK", SPAM, ZLIB), 76),
    (spamd_request("CHECK", zlib.compress(SPAM)[:-9], ZLIB), 76),
    (spamd_request("CHECK", SPAM, "Long: " + "x" * 70_000 + "\r\n"), 65),
    (spamd_request("TELL", SPAM, "Set: local\r\nRemove: local\r\n"), 76),
    (spamd_request("TELL", SPAM, "Remove: local\r\nUser: \r\n"), 76),
    (tell(SPAM, "eggs"), 76),
], ids=lambda value: "")
def test_an_error_is_one_line(daemon, request_, code):
    assert re.fullmatch(rb"SPAMD/1\.0 %d [ -~]+\r\n" % code,
                        daemon.exchange(request_))


def test_tell(daemon, tamis):
    forget = spamd_request("TELL", SPAM, "Remove: local\r\n")
    delivered = crlf(b"Return-Path: <>\nReceived: by mx\n" + forged(SPAM))
    for request, reply, ham, spam in [
            (tell(SPAM, "spam"), b"DidSet: local\r\n", 80, 81),
            (tell(delivered, "spam"), b"", 80, 81),
            (tell(delivered, "ham"), b"DidSet: local\r\n", 81, 80),
            (forget, b"DidRemove: local\r\n", 80, 80),
            (forget, b"", 80, 80)]:
        assert daemon.exchange(request) == OK + reply + b"\r\n\r\n"
        assert tamis.info()["lessons"] == {"ham": ham, "spam": spam}


@pytest.mark.parametrize("words", [[], ["--allow-tell", "192.0.2.0/24"]])
def test_tell_needs_authority(tamis, words):
    tamis("init", "-m", "model")
    with Daemon(tamis, "-m", "model", "--listen", "unix:teach", "--listen",
                "unix:score,readonly", *words) as daemon:
        request = tell(SPAM, "spam")
        assert daemon.exchange(request) == (
            b"SPAMD/1.0 69 TELL over TCP needs the daemon's --allow-tell\r\n")
        assert daemon.exchange(request, "unix:score") == (
            b"SPAMD/1.0 69 this address is read-only\r\n")
        assert b"DidSet" in daemon.exchange(request, "unix:teach")


def test_allow_tell_covers_rspamds_paths_alone(daemon):
    assert daemon.http("POST", "/learnspam", SPAM)[0] == 200
    assert daemon.http("POST", "/learnham", SPAM, {"Password": "x"})[0] == 200
    assert daemon.http("POST", "/v1/learn?label=spam", SPAM,
                       {"Content-Type": "message/rfc822"})[0] == 401


def test_too_large_is_scored_from_its_beginning(daemon):
    large = padded(DOUBTFUL, 8 << 20) + SPAM * 100
    expected = daemon.exchange(spamd_request("REPORT", large[:1 << 20]))
    assert b"spam probability" in expected
    for request in (spamd_request("REPORT", large),
                    spamd_request("REPORT", zlib.compress(large), ZLIB),
                    spamd_request("REPORT", zlib.compress(large, 0), ZLIB),
                    b"REPORT SPAMC/1.5\r\n\r\n" + large):
        assert daemon.exchange(request) == expected
    reply = daemon.exchange(spamd_request("PROCESS", forged(large)))
    assert b"X-Spam-Probability" in reply and reply.endswith(large)


def test_postal_finds_the_points(daemon):
    """It adds up the lines after the last one that starts with dashes."""
    for letter in (SPAM, HAM, DOUBTFUL):
        reply = daemon.exchange(
            spamd_request("REPORT", letter, version="SPAMC/1.2")).decode()
        (rule,) = reply.rpartition("\n---")[2].splitlines()[1:]
        points, symbol, _ = rule.split()
        assert f" ; {points} / 5.0" in reply
        symbols = json.loads(
            daemon.http("POST", "/checkv2", letter)[1])["symbols"]
        assert symbols[symbol]["score"] == float(points)
        assert symbols[symbol]["description"]


def test_every_reply_says_why_the_model_is_not_ready(tamis):
    learn_mail(tamis, count=3)
    reason = tamis.score("-", stdin=SPAM)[0]["reason"]
    with Daemon(tamis, "-m", "model") as daemon:
        for verb, version in [
                ("CHECK", "SPAMC/1.5"), ("SYMBOLS", "SPAMC/1.5"),
                ("REPORT_IFSPAM", "SPAMC/1.5"), ("REPORT", "SPAMC/1.2"),
                ("PROCESS", "SPAMC/1.2"), ("CHECK", "RSPAMC/1.3")]:
            reply = daemon.exchange(spamd_request(verb, SPAM, "", version))
            assert f"not-ready ({reason})" in reply.decode()
