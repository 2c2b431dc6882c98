"""Running the daemon: settings, limits, faults, stopping and watching it."""

import base64
import contextlib
import fcntl
import json
import os
import re
import resource
import signal
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote

import pytest

from clients import (Milter, added_headers, deleted_headers, read_all,
                     spamd_request, tell)
from daemon import Daemon, wait_until
from letters import DOUBTFUL, HAM, SPAM, forged, padded
from peers import private_network
from program import PROGRAM, SANITIZE
from samples import learn_mail, learn_reviews, message

PING = b"PING SPAMC/1.5\r\n\r\n"
REPORT = spamd_request("REPORT", SPAM)
SCORE = {"text": "free lottery prize"}


@pytest.fixture
def serve(tamis):
    learn_mail(tamis)
    return lambda *words, **options: Daemon(
        tamis, "-m", "model", "--milter", "127.0.0.1:0", "--allow-tell",
        "127.0.0.1", *words, **options)


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


def begin(stack, daemon, request):
    """A connection that has sent `request`, and stays open."""
    connection = stack.enter_context(daemon.connect())
    connection.sendall(request)
    return connection


def post(path, body):
    return (f"POST {path} HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n"
            ).encode() + body


def line(request):
    return json.dumps(request).encode() + b"\n"


def assert_scores(daemon):
    assert b"TAMIS_SPAM" in daemon.exchange(REPORT)


def assert_mail_passes_unscanned(daemon, reason, letter=SPAM):
    status = f"unscanned ({reason}"
    for request in (spamd_request("REPORT", letter, version="SPAMC/1.2"),
                    spamd_request("CHECK", letter, version="RSPAMC/1.3")):
        assert status in daemon.exchange(request).decode()
    reply = json.loads(daemon.http("POST", "/checkv2", letter)[1])
    assert reply["is_skipped"] and reply["reason"].startswith(reason)
    with Milter(daemon) as milter:
        replies = milter.scan(forged(letter))
    assert status in added_headers(replies)["X-Tamis-Status"]
    assert len(deleted_headers(replies)) == 5 and replies[-1] == (b"c", b"")


def assert_spamc_gets_it_back_unscanned(daemon):
    reply = daemon.exchange(spamd_request("PROCESS", forged(SPAM)))
    assert b"tests=TAMIS_UNSCANNED" in reply and reply.endswith(SPAM)


def test_config_file(tamis):
    tamis.write("a.conf", "# A comment.\nmodel = a\nmodel = b\nquiet = true\n"
                "threads = 3\nmax-connections = 5\n"
                "log = redis://:secret@localhost\n")
    printed = tamis("serve", "--config", "a.conf", "--threads", "1",
                    "--print-config").out
    assert printed == (
        "idle-timeout = 3600\nlisten = 127.0.0.1:7830\n"
        "log = redis://:PASSWORD@localhost\nmax-buffered = 1024M\n"
        "max-connections = 5\nmax-message-size = 64M\nmilter-action = mark\n"
        "model = a\nmodel = b\nquiet = true\nrequest-timeout = 120\n"
        "threads = 1\n")
    tamis.write("b.conf", printed)
    assert tamis("serve", "--config", "b.conf",
                 "--print-config").out == printed
    tamis.write("c.conf", "model = a\nlisen = unix:a\n")
    assert "lisen" in tamis("serve", "--config", "c.conf", code=64).err


@pytest.mark.parametrize("words, code, complaint", [
    ("--listen 192.0.2.1:7830", 64, "--allow NETWORK"),
    ("--milter 192.0.2.1:7830", 64, "--allow NETWORK"),
    ("--listen 7830", 64, "HOST:PORT"),
    ("--listen unix:a,mode=999", 64, "mode=0660"),
    ("--listen unix:a,group=no-such-group", 64, "no group"),
    ("--allow 192.0.2.0/33", 64, "such as"),
    ("--milter-action discard", 64, "choose mark"),
    ("--max-message-size 65M", 64, "at most 64M"),
    ("--mail-model other", 64, "not among"),
    ("-m ./model", 64, "NAME=PATH"),
    ("-m other", 66, "other")])
def test_mistakes_stop_it_from_starting(tamis, words, code, complaint):
    tamis("init", "-m", "model")
    assert complaint in tamis("serve", "-m", "model", *words.split(),
                              code=code).err


def test_only_allowed_networks_may_connect(serve):
    def ping_from(host):
        with socket.create_connection(("192.0.2.1", 783), 30,
                                      (host, 0)) as connection:
            with contextlib.suppress(ConnectionError):
                connection.sendall(PING)
                return read_all(connection)

    with private_network("192.0.2.1", "192.0.2.2", "192.0.2.130"), \
            serve("--listen", "192.0.2.1:783", "--allow", "192.0.2.0/25"):
        assert ping_from("192.0.2.2") == b"SPAMD/1.5 0 PONG\r\n"
        assert not ping_from("192.0.2.130")


def test_mail_servers_and_monitors_may_use_any_host_name(serve):
    host = {"Host": "rspamd:11333"}
    with serve() as daemon:
        for path in ("/healthz", "/metrics", "/ping", "/stat"):
            assert daemon.http("GET", path, None, host)[0] == 200
        for path in ("/", "/page.js", "/v1/models"):
            assert daemon.http("GET", path, None, host)[0] == 403
        for path in ("/checkv2", "/learnspam"):
            assert daemon.http("POST", path, SPAM, host)[0] == 200
            for origin in ("http://rspamd:11333", "null"):  # From a page.
                assert daemon.http("POST", path, SPAM,
                                   {**host, "Origin": origin})[0] == 403


def test_the_user_is_the_recipient(tamis):
    def probability(reply):
        return round(float(re.search(
            rb'(?i)probability[" :]+([\d.e-]+)', reply)[1]), 6)

    def by_http(headers):
        return probability(daemon.exchange(
            post("/checkv2", DOUBTFUL).replace(b"\r\n", b"\r\n" + headers, 1)))

    def by_exim(headers):
        return probability(daemon.exchange(
            spamd_request("CHECK", DOUBTFUL, headers, "RSPAMC/1.3")))

    def by_milter(*recipients):
        return float(added_headers(milter.scan(
            DOUBTFUL, b"", recipients))["X-Spam-Probability"])

    tamis("init", "-m", "model", "--per-user")
    learn_mail(tamis)
    tamis("learn", "-m", "model", "--label", "spam", "--user", "bob@a", "-",
          stdin=DOUBTFUL)
    with Daemon(tamis, "-m", "model", "--milter", "127.0.0.1:0") as daemon, \
            Milter(daemon) as milter:
        shared, bobs = by_http(b""), by_http(b"Deliver-To: bob@a\r\n")
        assert bobs > shared
        assert {by_http(b"Rcpt: <bob@a>\r\n"),
                by_http(b"Rcpt: c@a\r\nDeliver-To: bob@a\r\n"),
                by_exim("User: c@a\r\nRcpt: <bob@a>\r\n"),
                by_milter(b"bob@a")} == {bobs}
        assert {by_http(b"User: bob@a\r\n"), by_exim("User: bob@a\r\n"),
                by_http(b"Rcpt: <bob@a>\r\nRcpt: <c@a>\r\n"),
                by_exim("Rcpt: <bob@a>\r\nRcpt: <c@a>\r\n"),
                by_milter(), by_milter(b"bob@a", b"c@a")} == {shared}


@pytest.mark.parametrize("name", ["{}/notify", "@{}"])
def test_systemd_hears_once_it_listens(serve, tamis, name):
    name = name.format(tamis.folder)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(re.sub("^@", "\0", name))
        systemd.settimeout(30)
        with serve(env={**os.environ, "NOTIFY_SOCKET": name}):
            assert systemd.recv(100) == b"READY=1"


def test_socket_files(serve, tamis):
    words = "--listen", "unix:a", "--listen", "unix:b,mode=0666"
    with serve(*words) as daemon:
        assert [stat.S_IMODE((tamis.folder / name).stat().st_mode)
                for name in "ab"] == [0o600, 0o666]
        assert "in use" in tamis("serve", "-m", "model", *words, code=None).err
        assert b"PONG" in daemon.exchange(PING, "unix:a")
        daemon.process.kill()
        daemon.process.wait()
    with serve(*words) as daemon:
        assert b"PONG" in daemon.exchange(PING, "unix:a")
    assert not (tamis.folder / "a").exists()


def test_too_large_mail_is_one_lesson_in_every_protocol(serve, tamis):
    large = padded(message("spam", 1, "X-Note: ???>>>\n"), 3 << 20)
    with serve("--max-message-size", "200K") as daemon:
        assert b"DidSet" in daemon.exchange(tell(large, "spam"))
        assert daemon.http("POST", "/learnspam", large)[0] == 208
        token = daemon.token()
        assert b'"known"' in daemon.http(
            "POST", f"/v1/learn?label=spam&token={token}", large,
            {"Content-Type": "message/rfc822"})[1]
        mail = {"message_base64": base64.encodebytes(large).decode()}
        lesson = {**mail, "op": "learn", "label": "spam", "token": token}
        request = line(lesson)
        escaped = request.replace(b"/", b"\\/").replace(b"+", b"\\u002B")
        assert daemon.exchange(request + escaped).count(b'"known"') == 2
    # Without room for all of it, it is scored, but never learned in part.
    with serve("--max-message-size", "200K", "--max-buffered", "1M") as daemon:
        scored, refused = daemon.ask(mail, lesson)
        assert scored["label"] == "spam" and refused["retry"] is True
    assert tamis.info()["lessons"] == {"ham": 80, "spam": 81}


def test_a_thousand_connections(serve, stack):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 1 << 16), most))
    with serve() as daemon:
        expected = daemon.exchange(REPORT)
        connections = [begin(stack, daemon, REPORT[:-1]) for _ in range(1000)]
        wait_until(lambda: daemon.metrics()["tamis_connections"] == 1001)
        for connection in connections:
            connection.sendall(REPORT[-1:])
        assert {read_all(each) for each in connections} == {expected}
        stack.close()


def test_too_many_connections(serve, stack):
    with serve("--max-connections", "2") as daemon:
        for _ in range(2):
            assert begin(stack, daemon, line(SCORE)).recv(1) == b"{"
        assert_mail_passes_unscanned(daemon, "the daemon is too busy")
        assert_spamc_gets_it_back_unscanned(daemon)
        assert daemon.exchange(tell(SPAM, "spam")).startswith(b"SPAMD/1.0 75 ")
        assert daemon.ask(SCORE)[0]["retry"] is True
        assert daemon.http("POST", "/v1/score", line(SCORE))[0] == 503
        stack.close()
        wait_until(lambda: b"TAMIS_SPAM" in daemon.exchange(REPORT))


def test_full_buffers_refuse_only_large_requests(serve, stack):
    large = padded(SPAM, 700_000)
    request = spamd_request("REPORT", large)
    with serve("--max-buffered", "1M") as daemon:
        holder = begin(stack, daemon, request[:-1])
        wait_until(lambda: daemon.metrics()["tamis_buffered_bytes"]
                   == len(large) - 1)
        assert_mail_passes_unscanned(daemon, "the daemon is too busy", large)
        refused, scored = daemon.ask({"text": large.decode()}, SCORE)
        assert refused["retry"] is True and scored["label"] == "spam"
        assert_scores(daemon)
        holder.sendall(request[-1:])
        assert b"spam probability" in read_all(holder)
        wait_until(lambda: daemon.metrics()["tamis_buffered_bytes"] == 0)


def test_unread_replies_count_as_buffered(serve, stack):
    large = padded(SPAM, 3 << 20)
    with serve("--max-buffered", "4M", "--listen", "unix:a") as daemon:
        deaf = stack.enter_context(daemon.connect("unix:a"))
        deaf.sendall(spamd_request("PROCESS", large))
        assert deaf.recv(1) == b"S"
        assert daemon.metrics()["tamis_buffered_bytes"] > len(large)
        assert_mail_passes_unscanned(daemon, "the daemon is too busy", large)
        assert_scores(daemon)
        deaf.close()
        wait_until(lambda: daemon.metrics()["tamis_buffered_bytes"] == 0)


def test_a_client_that_never_reads_is_not_read_either(serve, stack):
    with serve("--max-buffered", "4M", "--listen", "unix:a") as daemon:
        deaf = stack.enter_context(daemon.connect("unix:a"))
        deaf.settimeout(1)
        requests = b"GET /page.js HTTP/1.1\r\n\r\n" * 100_000
        with pytest.raises(TimeoutError):
            deaf.sendall(requests)
        assert daemon.metrics()["tamis_buffered_bytes"] < 4 << 20
        assert_scores(daemon)
        deaf.close()


def test_time_limits(serve, stack):
    with serve("--request-timeout", "2", "--idle-timeout", "4") as daemon:
        late = b"the request took too long to arrive"
        cases = [(begin(stack, daemon, request), start, part)
                 for request, start, part in [
            (b"", b"", b""),
            (b"CHE", b"SPAMD/1.0 75 ", late),
            (REPORT[:-1], b"SPAMD/1.1 0 EX_OK", b"unscanned (" + late),
            (tell(SPAM, "spam")[:-1], b"SPAMD/1.0 75 ", late),
            (post("/checkv2", SPAM)[:-1], b"HTTP/1.1 200 ", b"UNSCANNED"),
            (post("/learnspam", SPAM)[:-1], b"HTTP/1.1 408 ", late),
            (post("/v1/score", line(SCORE))[:-1], b"HTTP/1.1 408 ", late),
            (b"GET / HTTP/1.1\r\n", b"HTTP/1.1 408 ", late),
            (b'{"text":', b'{"status":"error"', late + b'","retry":true')]]
        for connection, start, part in cases:
            reply = read_all(connection)
            assert reply.startswith(start) and part in reply
        stack.close()


def test_a_stalled_disk_holds_up_only_the_lessons(serve, tamis, stack):
    large = padded(SPAM, 300_000)
    with serve("--threads", "1") as daemon:
        lock = os.open(tamis.folder / "model", os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            token = daemon.token()
            waiting = [begin(stack, daemon, post(
                f"/learnspam?password={token}", b"Cc: %d\n" % i + large))
                for i in range(24)]
            wait_until(lambda: daemon.metrics()["tamis_buffered_bytes"]
                       > 24 * len(large))
            assert_scores(daemon)
            assert b"spam probability" in daemon.exchange(
                spamd_request("REPORT", large))
        finally:
            os.close(lock)
        assert all(b'"learned"' in read_all(each) for each in waiting)
        stack.close()


def test_stalled_and_huge_messages_hold_up_nobody(serve, stack):
    huge = spamd_request("REPORT", padded(SPAM, 60 << 20))
    with serve("--threads", "1") as daemon:
        for request in (b"", b"{", REPORT[:-1], b"GET / HTTP/1.1\r\n"):
            begin(stack, daemon, request)
        sender = begin(stack, daemon, huge[:-1])
        assert_scores(daemon)
        sender.sendall(huge[-1:])
        assert_scores(daemon)
        assert b"spam probability" in read_all(sender)
        stack.close()


def damage(tamis, model="model"):
    """Puts a damaged log in place, and returns a function that mends it."""
    log = tamis.folder / model / "log"
    sound = log.read_bytes()
    middle = len(sound) // 2

    def install(content):
        tamis.write("new-log", content).replace(log)

    install(sound[:middle] + b"\xff" * 64 + sound[middle + 64:])
    (tamis.folder / model / "snapshot").unlink(missing_ok=True)
    return lambda: install(sound)


@pytest.mark.parametrize("at_start", [True, False])
def test_a_damaged_model_does_not_stop_the_mail(serve, tamis, at_start):
    mend = damage(tamis) if at_start else None
    with serve() as daemon:
        mend = mend or damage(tamis)
        wait_until(lambda: daemon.http("GET", "/healthz")[0] == 503)
        assert_mail_passes_unscanned(daemon, "the model is damaged")
        assert_spamc_gets_it_back_unscanned(daemon)
        assert daemon.exchange(PING) == b""
        assert daemon.exchange(tell(SPAM, "spam")).startswith(b"SPAMD/1.0 75 ")
        assert daemon.ask(SCORE)[0]["status"] == "error"
        assert daemon.metrics()['tamis_model_healthy{model="model"}'] == 0
        wait_until(lambda: "model model: " in daemon.log())

        mend()
        wait_until(lambda: "working again" in daemon.log())
        assert_scores(daemon)


def test_a_model_that_has_lost_its_log_does_not_stop_the_mail(serve, tamis):
    (tamis.folder / "model/log").unlink()
    with serve() as daemon:
        assert_mail_passes_unscanned(daemon, "the model is damaged")


def test_a_damaged_text_model_does_not_draw_the_mail(tamis):
    learn_reviews(tamis, "reviews")
    learn_mail(tamis)
    with Daemon(tamis, "-m", "reviews", "-m", "model") as daemon:
        damage(tamis, "reviews")
        wait_until(lambda: "model reviews: " in daemon.log())
        assert_scores(daemon)


def test_a_full_disk_stops_only_the_lessons(serve, tamis):
    (tamis.folder / "model/snapshot").unlink(missing_ok=True)
    with serve(program=["prlimit", "--fsize=20000:", PROGRAM]) as daemon:
        assert_scores(daemon)
        assert daemon.exchange(tell(HAM, "ham")).startswith(b"SPAMD/1.0 75 ")
        assert daemon.ask({"op": "learn", "label": "spam", **SCORE,
                           "token": daemon.token()})[0]["retry"] is True
        assert daemon.http("GET", "/healthz")[0] == 503
        assert_scores(daemon)

        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE,
                         resource.getrlimit(resource.RLIMIT_FSIZE))
        assert b"DidSet" in daemon.exchange(tell(HAM, "ham"))
        wait_until(lambda: daemon.http("GET", "/healthz")[0] == 200)
    assert tamis.info()["lessons"] == {"ham": 81, "spam": 80}


if not SANITIZE:  # A sanitizer ends a program that runs out of memory.
    def test_running_out_of_memory_fails_only_that_request(serve):
        with serve("--threads", "1") as daemon:
            assert_scores(daemon)
            pid = daemon.process.pid
            pages = int(Path(f"/proc/{pid}/statm").read_text().split()[0])
            most = pages * resource.getpagesize() + (40 << 20)
            resource.prlimit(pid, resource.RLIMIT_AS, (most, most))

            assert_mail_passes_unscanned(
                daemon, "there is not enough memory",
                padded(SPAM, 60 << 20))
            (reply,) = daemon.ask({"text": "x" * (15 << 20)})
            assert reply["reason"].endswith("memory") and reply["retry"]

            # Some of these fit when they come in, but not beside their reply.
            errors = set()
            for size in range(4, 80, 8):
                letter = padded(SPAM, size << 20)
                reply = daemon.exchange(spamd_request("PROCESS", letter))
                if not reply.endswith(letter):
                    errors.add(reply[:100])
            assert errors == {b"SPAMD/1.0 75 there is not enough memory\r\n"}
            assert_scores(daemon)

    def test_a_message_leaves_no_memory_behind(serve):
        def resident():
            statm = Path(f"/proc/{daemon.process.pid}/statm").read_text()
            return int(statm.split()[1]) * resource.getpagesize()

        def check(number, tags):
            names = [b"n%d-%d" % (number, i) for i in range(tags)]
            letter = (
                b"".join(b"X-%s: =?%s?q?a?=\n" % (name, name)
                         for name in names[:100])
                + b"Content-Type: text/html\n\n"
                + b"".join(b"<%s class=%s>%s" % (name, name, name)
                           for name in names))
            assert b"EX_OK" in daemon.exchange(spamd_request("CHECK", letter))

        with serve("--threads", "1") as daemon:
            check(0, 100)
            before = resident()
            for number in range(2000):
                check(number, 100)
            check(0, 500_000)
            wait_until(lambda: resident() < before + (4 << 20))


def test_sigterm_finishes_what_is_under_way(serve, stack):
    with serve() as daemon, Milter(daemon) as milter:
        idle = begin(stack, daemon, line(SCORE))
        partial = begin(stack, daemon, REPORT[:-1])
        milter.begin(SPAM)
        wait_until(lambda: daemon.metrics()["tamis_connections"] == 4)
        # These are still in the system's queue when the signal comes.
        daemon.process.send_signal(signal.SIGSTOP)
        queued = [begin(stack, daemon, REPORT) for _ in range(20)]
        daemon.process.terminate()
        daemon.process.send_signal(signal.SIGCONT)

        assert json.loads(read_all(idle))["label"] == "spam"
        partial.sendall(REPORT[-1:])
        assert all(b"TAMIS_SPAM" in read_all(each)
                   for each in [partial, *queued])
        assert added_headers(milter.end())["X-Spam-Flag"] == " YES"
        assert daemon.process.wait(30) == 0


def test_metrics_and_log(serve):
    secret = message("spam", 1, "X-Note: swordfish\n") + b"swordfish\n"
    with serve() as daemon:
        daemon.exchange(spamd_request("CHECK", secret))
        daemon.http("POST", "/checkv2", HAM)
        with Milter(daemon) as milter:
            milter.scan(secret, b"i\0AB12\ntamis: forged\0")
        daemon.ask({"message_base64": base64.b64encode(secret).decode()},
                   {"swordfish": 1})
        daemon.exchange(tell(secret, "spam"))
        daemon.exchange(b"swordfish\n")
        metrics = daemon.metrics()
    for name, value in [
            ('verdicts_total{model="model",status="sure"}', 4),
            ('spam_total{model="model"}', 3),
            ('labelled_total{model="model",label="ham"}', 1),
            ('labelled_total{model="model",label="spam"}', 3),
            ('recent_flagged_ratio{model="model"}', 0.75),
            ('score_seconds_bucket{model="model",le="+Inf"}', 4),
            ('changes_total{model="model",outcome="learned"}', 1),
            ('lessons{model="model",label="spam"}', 81),
            ('model_ready{model="model"}', 1), ("refusals_total", 1)]:
        assert metrics[f"tamis_{name}"] == pytest.approx(value)

    log = daemon.log()
    assert re.findall(r"Z verdict via=(\w+) .*status=sure label=(\w+) "
                      r"probability=[01]\.\d{6} microseconds=\d+\n", log) == [
        ("spamd", "spam"), ("rspamd", "ham"), ("milter", "spam"),
        ("json", "spam")]
    assert "lesson via=spamd model=model outcome=learned label=spam" in log
    for text in ("swordfish", "example", daemon.token(), "\ntamis: forged"):
        assert text not in log


def test_a_name_cannot_add_fields_to_the_log(serve):
    name = "a outcome=forgotten\tuser=\"b\" 100% \u00e9"
    with serve() as daemon:
        daemon.ask({"op": "learn", "label": "spam", "user": name[:19],
                    "batch": name[:19], "token": daemon.token(), **SCORE},
                   {"op": "forget", "batch": name[:19],
                    "token": daemon.token()})
        daemon.exchange(tell(SPAM, "spam").replace(
            b"Set:", f"User: {name}\r\nSet:".encode()))
    first, undo, second = (
        [field.split("=") for field in entry.split(" ")]
        for entry in re.findall(r"Z (?:lesson|undo) (.*)", daemon.log()))
    assert [key for key, _ in first] == [key for key, _ in second] == [
        "via", "model", "outcome", "label", "user"]
    assert [key for key, _ in undo] == ["via", "model", "outcome", "batch",
                                        "user"]
    assert unquote(second[-1][1]) == name.replace("\t", " ")


def test_another_process_can_teach(serve, tamis):
    request = {"id": "1", "text": "zany"}
    with serve() as daemon:
        (before,) = daemon.ask(request)
        tamis("learn", "-m", "model", "--label", "spam", "-",
              stdin=b"Subject: zany\n\nzany quixotic\n")
        wait_until(lambda: daemon.ask(request) == tamis.score(
            "--format", "lines", "-", stdin="zany\n"))
        assert daemon.ask(request)[0]["probabilities"]["spam"] > (
            before["probabilities"]["spam"])


def test_scoring_and_learning_at_once(serve, tamis):
    def teach_by_spamd(i):
        assert b"DidSet" in daemon.exchange(tell(message("spam", i), "spam"))

    def teach_by_json(i):
        letter = base64.b64encode(message("ham", i)).decode()
        (reply,) = daemon.ask({"op": "learn", "label": "ham", "token": token,
                               "message_base64": letter})
        assert reply["outcome"] == "learned"

    def score(_):
        assert b"spam probability" in daemon.exchange(REPORT)
        with Milter(daemon) as milter:
            assert "X-Spam-Probability" in added_headers(milter.scan(HAM))

    def look(i):
        assert daemon.ask({"op": "explain", **SCORE})[0]["label"] == "spam"
        path = ["/metrics", "/v1/models", "/healthz", "/stat"][i % 4]
        assert daemon.http("GET", path)[0] == 200

    with serve("--threads", "3") as daemon, ThreadPoolExecutor(12) as pool:
        token = daemon.token()
        jobs = []
        for i in range(100, 250):
            jobs += [pool.submit(job, i)
                     for job in (teach_by_spamd, teach_by_json, score, look)]
            if i == 150:
                jobs.append(pool.submit(tamis, "rebuild", "-m", "model"))
        for job in jobs:
            job.result()
    assert tamis.info()["lessons"] == {"ham": 230, "spam": 230}
