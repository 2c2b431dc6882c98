"""The list of senders whose authenticated mail is never flagged."""

import pytest

from clients import Milter, added_headers, spamd_request
from daemon import Daemon, wait_until
from letters import HAM, SPAM, crlf, header
from samples import learn_mail

OPTIONS = ("-m", "model", "--never-flag", "senders", "--authserv-id",
           "mx.example.test")
LIST = ("\ufeff# Partners\r\nAlice@Example.ORG  # Sales\r\n\r\n"
        "bank.example\r\n*@shop.example\r\n")
ALICE = "Alice <alice@example.org>"
PASS = "mx.example.test; dmarc=pass header.from=example.org"
SITE = "mx.example.test; "
SIGNED = SITE + "dkim=pass header.d=example.org"
SPF = (SITE + "spf=pass (sender SPF authorized) smtp.mailfrom=example.org "
       "(client-ip=192.0.2.1; helo=dkim.example.org; envelope-from={}; "
       "receiver=<UNKNOWN>)")


def letter(author, *results):
    head = "".join(f"Authentication-Results: {each}\n" for each in results)
    return f"{head}From: {author}\n".encode() + SPAM.partition(b"\n")[2]


@pytest.fixture
def verdict(tamis):
    learn_mail(tamis)
    tamis.write("senders", LIST)
    return lambda message: header(
        tamis("filter", *OPTIONS, stdin=message).stdout, "X-Tamis-Status")


def test_listed_senders_that_the_site_vouches_for(verdict, tamis):
    for message in (
            letter(ALICE, PASS),
            crlf(letter('"Smith, A. <a@b>" <ALICE@example.org>', PASS)),
            letter("alice@example.org (Alice)", "relay.example; none", PASS),
            letter(ALICE, "MX.example.test 1;\n\tspf=fail (a (b) c);\n"
                   "\tdkim=pass (2048-bit key; unprotected)"
                   ' header.d=example.org header.b="ab/c"'),
            letter("Smith, Alice <alice@example.org>", PASS),
            letter(ALICE, "(a (b)) " + PASS.replace(";", "/4C2A1B;")),
            letter(ALICE, SITE + "dmarc=none header.from=example.org", SIGNED),
            letter(ALICE, SITE + "dkim=none", PASS),
            letter(ALICE, PASS, SPF.format("alice@example.org")),
            letter(ALICE, SITE + "dkim=fail header.d=list.example", SIGNED),
            letter(ALICE, SIGNED + "; dkim=fail header.d=example.org"),
            letter(ALICE, SITE + "dkim=pass header.i=a@example.org"),
            letter(ALICE, SITE + "dkim = pass header . d = example.org"),
            letter(ALICE, '"mx.example.test"(a); dkim/1=(b)pass(c)'
                   ' header.b=ab== header.d="example.org"'),
            letter("a@news.bank.example",
                   "mx.example.test; dkim=pass header.d=bank.example"),
            letter("a@shop.example", PASS.replace("example.org",
                                                  "shop.example"))):
        assert verdict(message) == "trusted", message
    marked = tamis("filter", *OPTIONS, stdin=letter(ALICE, PASS)).stdout
    assert header(marked, "X-Spam-Flag") is None
    assert "No, score=0.0 required=5.0 tests=TAMIS_TRUSTED" in header(
        marked, "X-Spam-Status")
    assert verdict(HAM) == "sure"


def test_a_listed_name_alone_is_flagged(verdict):
    for results in (
            [],
            [PASS.replace("mx.example.test", "mx.example.test.example")],
            [SITE + "dmarc=fail header.from=example.org", PASS],
            [PASS, SITE + "dmarc=fail header.from=example.org"],
            ["mx.example.test/4C2A1B; dmarc=fail", PASS],
            [SIGNED + "; dmarc=fail header.from=example.org"],
            [SITE + "dkim=fail header.i=@example.org", PASS],
            [SITE + "dmarc=none header.from=example.org", PASS],
            [SITE + "dkim=none", SIGNED],
            [SITE + "dkim=pass header.d=other.example header.i=@example.org"],
            [SITE + 'dkim=pass header.i="a@example.org"@other.example'],
            ["(mx.example.test) other.example; dkim=pass "
             "header.d=example.org"],
            [SITE + "spf=none (unclosed", PASS],
            [SPF.format("a); dkim=pass header.d=example.org (@b")],
            [SPF.format("a@b") + "; dmarc=fail", PASS],
            [SITE + "spf=none smtp.helo=(; DMARC=fail; a=b c=)", PASS],
            [SITE + "dkim=pass header.d=ample.org"],
            [SITE + "dkim=pass header.d=other.example; dkim=fail "
             "header.d=example.org"],
            [SITE + "dkim=pass header.d=example.org(.other.example s=a)"],
            [SITE + "spf=pass smtp.mailfrom=example.org"],
            [SITE + "arc=pass (dmarc=pass header.from=example.org)"],
            [SITE + 'spf=pass (domain of a); dkim=pass header.d=example.org '
             '(@b) smtp.mailfrom="a); dkim=pass header.d=example.org (@b"']):
        assert verdict(letter(ALICE, *results)) == (
            "sure (the sender is listed, but not authenticated)"), results


def test_an_author_who_is_unlisted_or_in_doubt_is_not_trusted(verdict):
    for author in ("bob@example.org", '"alice@example.org" <bob@example.org>',
                   "alice@example.org <bob@example.org>",
                   "alice@example.org, bob@example.net",
                   f"{ALICE}\nFrom: bob@example.net",
                   f"{ALICE}\nno colon\nFrom: bob@example.net"):
        assert verdict(letter(author, PASS)).startswith(
            ("sure", "unsure")), author
    assert verdict(letter("a@notbank.example", PASS.replace(
        "example.org", "notbank.example"))) == "sure"


def test_the_daemon_follows_the_file(tamis):
    def symbol():
        return daemon.exchange(spamd_request("SYMBOLS", message)).split()[-1]

    learn_mail(tamis)
    message = letter(ALICE, PASS)
    senders = tamis.write("senders", "")
    with Daemon(tamis, *OPTIONS, "--milter", "127.0.0.1:0",
                "--milter-action", "reject") as daemon:
        assert symbol() == b"TAMIS_SPAM"
        tamis.write("new", "not an address\n" + ALICE[7:-1]).replace(senders)
        wait_until(lambda: "senders:1: 'not an address'" in daemon.log())
        assert symbol() == b"TAMIS_TRUSTED"
        assert b"TAMIS_TRUSTED" in daemon.http("POST", "/checkv2", message)[1]
        with Milter(daemon) as milter:
            replies = milter.scan(message)
        assert added_headers(replies)["X-Tamis-Status"] == " trusted"
        assert daemon.metrics()[
            'tamis_verdicts_total{model="model",status="trusted"}'] == 3

        senders.unlink()
        wait_until(lambda: "never-flag: cannot open" in daemon.log())
        assert symbol() == b"TAMIS_TRUSTED"
        tamis.write("senders", "")
        wait_until(lambda: symbol() == b"TAMIS_SPAM")


def test_mistakes_are_named_and_lose_no_mail(tamis):
    learn_mail(tamis)
    assert "senders" in tamis("serve", *OPTIONS, code=66).err
    assert "--authserv-id" in tamis("serve", *OPTIONS[:4], code=64).err
    done = tamis("filter", *OPTIONS, stdin=SPAM)
    assert "senders" in done.err and header(done.stdout, "X-Spam-Flag")
    assert tamis("filter", *OPTIONS[:4], stdin=SPAM,
                 code=64).stdout.endswith(SPAM)
