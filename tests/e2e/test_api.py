"""The daemon's own API over JSON lines and HTTP, and Rspamd's paths."""

import base64
import contextlib
import http.client
import json
import subprocess

import pytest

from clients import read_all, spamd_request, tell
from daemon import Daemon
from letters import DOUBTFUL, SPAM, padded
from samples import learn_mail, learn_reviews, sentence

RFC822 = {"Content-Type": "message/rfc822"}
LESSON = {"op": "learn", "text": "zany quixotic", "label": "pos"}


@pytest.fixture
def daemon(tamis):
    learn_reviews(tamis)
    learn_mail(tamis, "mail")
    with Daemon(tamis, "-m", "model", "-m", "spam=mail", "--quiet",
                "--max-message-size", "1M", "--listen", "unix:teach",
                "--listen", "unix:score,readonly") as daemon:
        yield daemon


def post(daemon, path, body, headers=None):
    if not isinstance(body, bytes):
        body = json.dumps(body)
    status, reply = daemon.http("POST", path, body, headers)
    return status, json.loads(reply)


def zstd(content):
    return subprocess.run(["zstd"], input=content, capture_output=True,
                          check=True).stdout


def test_results_are_those_of_tamis_score(daemon, tamis):
    requests = [{"id": str(i + 1), "text": text} for i, text in enumerate(
        [sentence("pos", 900), "lovely but dull", "", "caf\u00e9 \U0001f600"])]
    expected = tamis.score("-", stdin="".join(
        request["text"] + "\n" for request in requests))
    assert daemon.ask(*requests) == expected
    assert post(daemon, "/v1/score", requests) == (200, expected)
    assert post(daemon, "/v1/score", requests[0]) == (200, expected[0])


def test_mail_goes_to_the_mail_model(daemon, tamis):
    (expected,) = tamis.score("-", model="mail", stdin=DOUBTFUL)
    del expected["id"]
    request = {"message_base64": base64.b64encode(DOUBTFUL).decode()}
    assert daemon.ask(request, {**request, "model": "spam"}) == [expected] * 2
    assert post(daemon, "/v1/score", DOUBTFUL, RFC822) == (200, expected)
    for body, headers in [(DOUBTFUL, {}),
                          (zstd(DOUBTFUL), {"Compression": "zstd"})]:
        assert (post(daemon, "/checkv2", body, headers)[1]["spam_probability"]
                == expected["probabilities"]["spam"])
    assert b"TAMIS_SPAM" in daemon.exchange(spamd_request("SYMBOLS", SPAM))
    assert set(post(daemon, "/v1/score?model=model", DOUBTFUL, RFC822)[1]
               ["probabilities"]) == {"neg", "pos"}

    models = json.loads(daemon.http("GET", "/v1/models")[1])["models"]
    assert [(each["name"], each["digest"]) for each in models] == [
        ("model", tamis.info()["digest"]),
        ("spam", tamis.info("mail")["digest"])]


def test_a_large_lesson_is_known_from_its_file(daemon, tamis):
    letter = padded(SPAM, 2 << 20)
    file = tamis.write("large.eml", letter)
    mail = {"message_base64": base64.b64encode(letter).decode()}
    lesson = {"op": "learn", "label": "spam", "token": daemon.token("mail")}
    token = {"Password": daemon.token("mail")}
    for teach in (
            lambda: daemon.exchange(tell(letter, "spam"), "unix:teach"),
            lambda: post(daemon, "/learnspam", letter, token),
            lambda: post(daemon, "/v1/learn?label=spam", letter,
                         {**token, **RFC822}),
            lambda: daemon.ask({**mail, **lesson})):
        teach()
        assert tamis.info("mail")["lessons"] == {"ham": 80, "spam": 81}
        tamis("forget", "-m", "mail", file)
        assert tamis.info("mail")["lessons"] == {"ham": 80, "spam": 80}


def test_a_long_reply_to_an_array_comes_in_pieces(daemon):
    requests = [{"id": i, "text": sentence("pos", i % 9, 4)}
                for i in range(20000)]
    expected = daemon.ask(*requests)
    body = json.dumps(requests).encode()
    with contextlib.closing(http.client.HTTPConnection(
            "127.0.0.1", daemon.port, timeout=30)) as connection:
        for _ in range(2):
            connection.request("POST", "/v1/score", body)
            response = connection.getresponse()
            assert response.chunked and json.load(response) == expected
    for ending in (b"1.0\r\nConnection: keep-alive",
                   b"1.1\r\nConnection: close"):
        head, _, reply = daemon.exchange(
            b"POST /v1/score HTTP/%s\r\nContent-Length: %d\r\n\r\n%s"
            % (ending, len(body), body)).partition(b"\r\n\r\n")
        assert b"Connection: close" in head and json.loads(reply) == expected
    assert post(daemon, "/v1/learn?label=pos", requests)[0] == 401
    assert post(daemon, "/v1/score", []) == (200, [])


def test_every_line_gets_one_reply(daemon):
    lines = [
        (b'{"id":"a","text":"x","colour":1}', "a", "no field 'colour'"),
        (b'{"id":2,"text":"x","model":"z"}', 2, "only model, spam"),
        (b'{"id":"c","op":"learn","text":"x"}', "c", "needs a label"),
        (b'{"id":"d","op":"frob","text":"x"}', "d", "op must be"),
        (b'{"id":"e","text":5}', "e", "must be a string"),
        (b'{"id":"f","message_base64":"*"}', "f", "not valid base64"),
        (b'{"id":"g"}', "g", "give text"),
        (b'{"id":"h","text":"%s"}' % (b"x" * 1_200_000), "h", "larger than"),
        (b'{"text":"%s"}' % (b"x" * 3_000_000), None, "larger than"),
        (b'{"text":"x","user":"%s"}' % (b"x" * 2000), None, "longer than"),
        (b"", None, "not valid JSON"),
        (b'{"text":"\xff"}', None, "not valid JSON"),
        (b"[" * 5000, None, "not valid JSON"),
        (b"[]", None, "must be a JSON object")]
    *errors, last = map(json.loads, daemon.exchange(
        b"".join(line + b"\r\n" for line, _, _ in lines)
        + b'{"text":"lovely superb"}').splitlines())
    for error, (_, id_, reason) in zip(errors, lines, strict=True):
        assert reason in error.pop("reason")
        assert error.pop("id", None) == id_
        assert error == {"status": "error", "retry": False}
    assert last["label"] == "pos"


def test_a_score_sees_the_earlier_lessons_of_its_connection(daemon):
    score = {"text": LESSON["text"]}
    lesson = {**LESSON, "id": "1"}
    replies = daemon.ask(
        score, lesson, score, lesson, {**lesson, "label": "neg"}, score,
        {"op": "forget", "id": "1", **score}, {"op": "forget", **score},
        {**LESSON, "batch": "b"}, {"op": "forget", "batch": "b"},
        address="unix:teach")
    assert replies[0]["reason"] == "nothing in it is familiar"
    assert [each.get("outcome") or each["label"] for each in replies[1:]] == [
        "learned", "pos", "known", "relabelled", "neg", "forgotten", "unknown",
        "learned", "forgotten"]
    assert replies[1]["probability_after"] == replies[2]["probability"]


def test_explain(daemon):
    reply = post(daemon, "/v1/explain", {"text": "superb", "top": 0})[1]
    weights = {each["feature"]: each["weight"]
               for each in reply["contributions"]}
    assert reply["label"] == "pos" and weights["superb"] > 0
    assert reply["prior"] + sum(weights.values()) == pytest.approx(
        reply["score"])


def test_a_client_may_send_a_great_deal_before_it_reads(daemon):
    count = 30_000
    replies = daemon.ask(*({"id": i, "text": "dull"} for i in range(count)),
                         address="unix:score")
    assert [reply["id"] for reply in replies] == list(range(count))


def test_changes_need_authority(daemon, tamis):
    token = daemon.token()
    for request, address, reason in [
            (LESSON, None, "needs the token"),
            ({**LESSON, "token": daemon.token("mail")}, None,
             "needs the token"),
            ({"op": "forget", "batch": "reviews"}, None, "needs the token"),
            ({**LESSON, "token": token}, "unix:score", "read-only")]:
        assert reason in daemon.ask(request, address=address)[0]["reason"]
    for headers in ({}, {"Authorization": f"Bearer {token[:-1]}"}):
        assert post(daemon, "/v1/learn", LESSON, headers)[0] == 401
        assert post(daemon, "/v1/learn", [LESSON], headers)[0] == 401
        assert post(daemon, "/learnspam", SPAM, headers)[0] == 401
    assert tamis.info()["lessons"] == {"neg": 60, "pos": 60}

    assert [each.get("outcome") for each in daemon.ask(
        {**LESSON, "token": token}, LESSON)] == ["learned", None]
    assert post(daemon, "/v1/learn", LESSON,
                {"Authorization": f"Bearer {token}"})[0] == 200
    assert tamis.info()["lessons"] == {"neg": 60, "pos": 62}
    password = {"Password": daemon.token("mail")}
    assert [post(daemon, "/learnspam", SPAM, password)[0]
            for _ in range(2)] == [200, 208]
    assert post(daemon, "/checkv2", SPAM, {"Password": "wrong"})[0] == 200

    tamis.write("model/token", "\n")  # An empty token opens nothing.
    for guess in (token, ""):
        assert post(daemon, "/v1/learn", {**LESSON, "token": guess})[0] == 401


def test_other_sites_cannot_use_the_api(daemon):
    own = f"localhost:{daemon.port}"
    for headers, status in [
            ({"Host": own, "Origin": f"http://{own}"}, 200),
            ({"Host": f"[::1]:{daemon.port}"}, 200),
            ({"Host": own, "Origin": "http://example.org"}, 403),
            ({"Host": own, "Origin": "http://localhost:1"}, 403),
            ({"Origin": "null"}, 403),
            ({"Host": "example.org", "Origin": "http://example.org"}, 403),
            ({"Host": "127.0.0.1.example.org",
              "Origin": "http://127.0.0.1.example.org"}, 403)]:
        for path in ("/v1/score", "/checkv2"):
            assert post(daemon, path, {"text": "x"}, headers)[0] == status
    assert daemon.exchange(b"GET /ping HTTP/1.0\r\n\r\n").endswith(b"pong\r\n")


def test_a_host_name_can_be_allowed(tamis):
    tamis("init", "-m", "model")
    with Daemon(tamis, "-m", "model", "--allow-host", "a.example") as daemon:
        assert daemon.http("GET", "/", None, {"Host": "A.example"})[0] == 200


def test_keep_alive_and_chunks(daemon):
    with contextlib.closing(http.client.HTTPConnection(
            "127.0.0.1", daemon.port, timeout=30)) as client:
        client.connect()
        connection = client.sock
        for method, path, body, status in [
                ("POST", "/v1/score", iter([b'{"text":', b'"dull"}']), 200),
                ("POST", "/v1/score", b"{", 400),
                ("POST", "/v1/score?model=z", b'{"text":"x"}', 404),
                ("POST", "/v1/score?text=x", b"[{}]", 200),
                ("HEAD", "/healthz", None, 200),
                ("GET", "/v1/score", None, 405),
                ("GET", "/nowhere", None, 404)]:
            client.request(method, path, body)
            response = client.getresponse()
            response.read()
            assert (response.status, client.sock) == (status, connection)


def test_pipelined_http(daemon):
    page = daemon.http("GET", "/page.js")[1]
    assert daemon.exchange(
        b"GET /page.js HTTP/1.1\r\n\r\n" * 500).count(page) == 500


def test_expect_continue(daemon):
    head = b"POST /v1/score HTTP/1.1\r\nExpect: 100-continue\r\n"
    with daemon.connect() as connection:
        connection.sendall(head + b"Content-Length: 2\r\n\r\n")
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    with daemon.connect() as connection:
        connection.sendall(head + b"Content-Length: 9000000\r\n\r\n")
        assert read_all(connection).startswith(b"HTTP/1.1 413 ")


def test_http_limits(daemon):
    large = padded(SPAM, 8 << 20)
    password = {"Password": daemon.token("mail")}
    for body, headers in [(large, {}), (zstd(large), {"Compression": "zstd"})]:
        status, reply = post(daemon, "/checkv2", body, headers)
        assert (status, reply["action"]) == (200, "add header")
        for path in ("/v1/score", "/learnspam"):
            assert post(daemon, path, body,
                        {**headers, **RFC822, **password})[0] in (200, 208)
        assert post(daemon, "/v1/score", body, headers)[0] == 413
    assert post(daemon, "/v1/score", [0] * 100_001)[0] == 413
    assert daemon.http("GET", "/", None, {"Long": "x" * 70_000})[0] == 413
    assert post(daemon, "/checkv2", SPAM, {"Compression": "zstd"})[0] == 400
    assert post(daemon, "/v1/score?text=x", {})[1]["reason"] == (
        "text belongs in the body")


@pytest.mark.parametrize("shape", ["[{}]", '{{"text": [{}]}}', "0,{}"])
def test_a_mass_of_json_values_is_refused_unparsed(tamis, shape):
    tamis("init", "-m", "model")
    with Daemon(tamis, "-m", "model") as daemon:
        status, body = daemon.http("POST", "/v1/score",
                                   shape.format("0," * 2000000 + "0"))
        assert status == 413 and b"2000000 JSON values" in body
        assert daemon.http("POST", "/v1/score", json.dumps(
            {"text": '\\",' * 2000001}))[0] == 200
