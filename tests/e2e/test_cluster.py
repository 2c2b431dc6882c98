"""One model on several machines, through a real Redis."""

import base64
import contextlib
import fcntl
import json
import random
import re
import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import reader
import samples
from daemon import Daemon, wait_until
from program import ROOT
from redis_server import Redis


@pytest.fixture
def redis(tmp_path):
    server = Redis(tmp_path)
    yield server
    server.kill()


def node(tamis, redis, name):
    return Daemon(tamis, "-m", name, "--log", redis.url)


def change(daemon, name, number, label, op="learn"):
    """The reply to one request, or None if the daemon is away."""
    request = {"op": op, "id": str(number), "token": daemon.token(name),
               "text": samples.sentence("pos", number)}
    if op == "learn":
        request["label"] = label
    with contextlib.suppress(OSError, IndexError):
        return daemon.ask(request)[0]


def settled(tamis, *names):
    """The models' common description, once they agree and stay so."""
    def agree():
        infos = [tamis.info(name) for name in names]
        time.sleep(0.3)
        infos += [tamis.info(name) for name in names]
        return len({info["digest"] for info in infos}) == 1 and infos[0]
    return wait_until(agree, 90)


def health(daemon):
    status, body = daemon.http("GET", "/healthz")
    return status, next(iter(json.loads(body)["models"].values()))


def test_three_daemons_agree_though_one_and_redis_are_killed(tamis, redis):
    daemons = {name: node(tamis, redis, name) for name in "abc"}
    labels = {}  # Of the documents that only one machine changes.
    done = []

    def work(name):
        rng = random.Random(name)
        for _ in range(150):
            # All three fight over the first ten documents.
            number = rng.randrange(60)
            own = number >= 10
            number += 1000 * ord(name) * own
            op = "forget" if rng.random() < 0.2 else "learn"
            label = rng.choice(("pos", "neg")) if own else "shared " + name

            def acknowledged():
                reply = change(daemons[name], name, number, label, op)
                assert not reply or "outcome" in reply or reply["retry"]
                return reply and "outcome" in reply
            wait_until(acknowledged, 90)
            if own:
                labels[number] = label if op == "learn" else None
            done.append(name)

    workers = [threading.Thread(target=work, args=name) for name in "abc"]
    try:
        for worker in workers:
            worker.start()
        wait_until(lambda: len(done) > 100, 120)
        daemons["b"].process.kill()
        daemons["b"].process.wait()
        daemons["b"] = node(tamis, redis, "b")
        wait_until(lambda: len(done) > 250, 120)
        redis.kill()
        redis.start()
        for worker in workers:
            worker.join()
        assert len(done) == 450
        lessons = settled(tamis, *"abc")["lessons"]
        for label in ("pos", "neg"):
            assert lessons.pop(label) == list(labels.values()).count(label)
        assert sum(lessons.values()) <= 10
        # Each document has its own last acknowledged label, not just some one.
        for number, label in labels.items():
            reply = change(daemons["a"], "a", number, None, "forget")
            assert reply.get("label") == label
    finally:
        for daemon in daemons.values():
            daemon.__exit__()


def test_a_push_whose_reply_is_lost_counts_once(tamis, redis):
    lost = []

    def relay(source, target, state):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if state.get("pushing") is target and not lost:
                    lost.append(data)
                    break
                if b":pushed:" in data:
                    state["pushing"] = source
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)

    def proxy(listener):
        with contextlib.suppress(OSError):
            while True:
                client = listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", redis.port))
                state = {}
                for pair in ((client, server), (server, client)):
                    threading.Thread(target=relay, args=(*pair, state),
                                     daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=proxy, args=(listener,), daemon=True).start()
        url = redis.url.replace(f":{redis.port}/",
                                f":{listener.getsockname()[1]}/")
        tamis("learn", "-m", "model", "--log", url, "--label", "pos", "-",
              stdin="an observation without an id\n")
    assert lost == [b":1\r\n"]
    assert redis.call("XLEN tamis:events") == ":1"
    assert tamis.info()["lessons"] == {"pos": 1}


def test_a_model_seeds_a_cluster_and_a_late_machine_catches_up(tamis, redis):
    samples.learn_reviews(tamis, "first")
    before = tamis.info("first")["digest"]
    with node(tamis, redis, "first"):
        with node(tamis, redis, "late"):
            assert settled(tamis, "first", "late")["digest"] == before
        for start in (100, 200):
            tamis("learn", "-m", "first", "--log", redis.url, "--batch", start,
                  tamis.write("more.tsv",
                              samples.reviews(range(start, start + 50))))
        # The entries that the absent machine lacks are now part of the base.
        wait_until(lambda: redis.call("XLEN tamis:events") == ":0")
        tamis("forget", "-m", "third", "--log", redis.url, "--batch", 100,
              code=66)
        tamis("forget", "-m", "first", "--log", redis.url, "--batch", 100)
        with node(tamis, redis, "late"):
            assert settled(tamis, "first", "late")["lessons"] == {
                "pos": 110, "neg": 110}


def test_a_member_changes_only_through_the_log(tamis, redis):
    lesson = ("--label", "pos", "-")
    tamis("learn", "-m", "model", "--log", redis.url, *lesson, stdin="one\n")
    assert "--log" in tamis("learn", "-m", "model", *lesson, stdin="two\n",
                            code=64).err
    samples.learn_reviews(tamis, "other")
    assert "merge --log" in tamis("serve", "-m", "other", "--log", redis.url,
                                  code=64).err
    tamis("merge", "-m", "model", "--log", redis.url, "other")
    tamis("export", "-m", "model", "backup")
    tamis("import", "-m", "alone", "backup")
    tamis("learn", "-m", "alone", *lesson, stdin="two\n")
    assert tamis.info("alone")["lessons"] == {"pos": 62, "neg": 60}


def test_scoring_goes_on_while_redis_is_away(tamis, redis):
    samples.learn_reviews(tamis)
    with node(tamis, redis, "model") as daemon:
        redis.kill()
        assert change(daemon, "model", 1, "pos")["retry"] is True
        refused = tamis("learn", "-m", "model", "--log", redis.url, "--label",
                        "pos", "-", stdin="text\n", code=75)
        assert "ss word" not in refused.err + daemon.log()
        assert daemon.ask({"text": "lovely superb"})[0]["label"] == "pos"
        wait_until(lambda: health(daemon)[1]["shared_log_lag_seconds"] > 1)
        assert health(daemon)[0] == 503
        assert b"tamis_shared_log_lag_seconds" in daemon.http(
            "GET", "/metrics")[1]
        redis.start()
        wait_until(lambda: health(daemon)[0] == 200)
        assert change(daemon, "model", 1, "pos")["outcome"] == "learned"


def test_a_file_learned_twice_at_once_counts_once(tamis, redis):
    learn = ("learn", "--log", redis.url, "-m")
    for name in "ab":
        tamis(*learn, name, "--label", "pos", "-", stdin="first\n")
    for start in range(0, 1500, 500):
        tamis.write("rows.tsv", samples.reviews(range(start, start + 500)))
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda name: tamis(*learn, name, "rows.tsv"), "ab"))
    tamis("rebuild", *learn[1:], "a")
    assert tamis.info("a")["lessons"] == {"pos": 1502, "neg": 1500}


def test_a_failed_attempt_to_join_changes_nothing(tamis, redis):
    lesson = ("--label", "pos", "-")
    samples.learn_reviews(tamis)
    redis.call("CONFIG SET maxmemory 1")
    tamis("learn", "-m", "model", "--log", redis.url, *lesson, code=75)
    tamis("learn", "-m", "model", *lesson, stdin="still alone\n")
    redis.call("CONFIG SET maxmemory 0")
    tamis("rebuild", "-m", "model", "--log", redis.url)
    tamis("init", "-m", "other", "--kind", "multinomial")
    assert "--kind" in tamis("learn", "-m", "other", "--log", redis.url,
                             *lesson, code=64).err
    assert tamis.info("other")["kind"] == "multinomial"


@pytest.mark.parametrize("fate", ["lost", "rewound", "rewound and written on",
                                  "rewound and replayed"])
def test_a_lost_or_rewound_stream_leaves_the_model_alone(tamis, redis, fate):
    def learn(model, text):
        tamis("learn", "-m", model, "--log", redis.url, "--label", "pos", "-",
              stdin=text)

    samples.learn_reviews(tamis, count=500)  # So large that no replay is due.
    learn("model", "kept\n")
    backup = shutil.copytree(redis.folder, tamis.folder / "backup")
    learn("model", "acknowledged, and then lost by Redis\n")
    before = tamis.info()["digest"]
    redis.kill()
    shutil.rmtree(redis.folder)
    if fate == "lost":
        redis.folder.mkdir()
    else:
        backup.rename(redis.folder)
    redis.start()
    if fate.startswith("rewound and"):
        learn("other", "one\n")
        learn("other", "two\n")
    if fate.endswith("replayed"):
        tamis("rebuild", "-m", "other", "--log", redis.url)
    with node(tamis, redis, "model") as daemon:
        assert fate.split()[0] in health(daemon)[1]["reason"]
        assert change(daemon, "model", 1, "pos")["status"] == "error"
        wait_until(lambda: fate.split()[0] in daemon.log())
    assert tamis.info()["digest"] == before


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_stream_opens_whole(tamis, redis, version):
    stored = ROOT / f"tests/data/format{version}"
    expected = json.loads((stored / "expected.json").read_text())["member"]
    for key, dump in json.loads((stored / "stream.json").read_text()).items():
        assert redis.ask("RESTORE", "tamis:" + key, 0,
                         base64.b64decode(dump)) == b"+OK"
    tamis.write("member/log", (stored / "member.log").read_bytes())
    with node(tamis, redis, "member"), node(tamis, redis, "new"):
        wait_until(lambda: all(tamis.info(name)["format_version"] == 3
                               for name in ("member", "new")))
        assert settled(tamis, "member", "new")["batches"] == expected[
            "batches"]
        assert "1 restored" in tamis("forget", "-m", "new", "--log",
                                     redis.url, "--batch", "slip").err
        assert settled(tamis, "member", "new")["lessons"] == {
            "pos": 41, "neg": 41}


def last_entry(redis):
    return redis.ask("EVAL", "return redis.call('XREVRANGE', 'tamis:events', "
                     "'+', '-', 'COUNT', 1)[1][2][8]", 0)


def test_machines_of_other_formats_stop_and_say_so(tamis, redis):
    samples.learn_reviews(tamis)
    with node(tamis, redis, "model") as daemon:
        change(daemon, "model", 1, "pos")
        # Format 1 takes an entry only if it starts with a record.
        entry = last_entry(redis)
        assert entry[:16] == b"TAMISENT\3" + bytes(7)
        assert entry[4:8].decode() not in reader.RECORD_TYPES
        redis.ask("EVAL", """
            local head = redis.call('HMGET', 'tamis:head', 'last', 'serial')
            redis.call('XADD', 'tamis:events', (head[2] + 1) .. '-0', 'id', 7,
                       'previous', head[1], 'replay', 0, 'records', ARGV[1])
            redis.call('HSET', 'tamis:head', 'last', 7, 'serial', head[2] + 1)
            """, 0, entry.replace(b"TAMISENT\3", b"TAMISENT\4"))
        wait_until(lambda: health(daemon)[0] == 503)
        assert "format version 4" in health(daemon)[1]["reason"]
        assert daemon.ask({"text": "lovely superb"})[0]["label"] == "pos"


def test_a_machine_of_an_earlier_format_is_made_to_notice(tamis, redis):
    """It would go on with other scores until it met an entry of this one."""
    samples.learn_reviews(tamis)
    with node(tamis, redis, "model") as daemon:
        change(daemon, "model", 1, "pos")
        earlier = b"TAMISENT\2" + bytes(15)
        redis.ask("EVAL", """
            local head = redis.call('HMGET', 'tamis:head', 'last', 'serial')
            redis.call('XADD', 'tamis:events', (head[2] + 1) .. '-0', 'id', 7,
                       'previous', head[1], 'replay', 0, 'records', ARGV[1])
            redis.call('HSET', 'tamis:head', 'last', 7, 'serial', head[2] + 1)
            redis.call('RPUSH', 'tamis:trail', 7)
            """, 0, earlier)
        wait_until(lambda: redis.ask("HGET", "tamis:head", "last") != b"7")
        assert health(daemon)[0] == 200


@pytest.mark.parametrize("refuse, allow", [
    ("CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0"),
    ("CONFIG SET min-replicas-to-write 1",
     "CONFIG SET min-replicas-to-write 0")])
def test_health_fails_while_redis_refuses_lessons(tamis, redis, refuse, allow):
    samples.learn_reviews(tamis)
    with node(tamis, redis, "model") as daemon:
        redis.call(refuse)
        assert change(daemon, "model", 1, "pos")["retry"] is True
        time.sleep(0.5)  # Reading the stream still works.
        assert health(daemon)[0] == 503
        redis.call(allow)
        wait_until(lambda: health(daemon)[0] == 200)


def test_a_large_change_travels_in_small_pieces(tamis, redis):
    tamis("init", "-m", "other", "--kind", "multinomial")
    words = " ".join(map(str, range(300000)))
    log = ("--log", redis.url + "?stream=users")
    tamis("learn", "-m", "other", *log, "--label", "pos", "-", stdin=words)
    # One lesson causes no replay, so the entry is still there.
    assert redis.call("LLEN users:large:1") == ":2"
    assert int(redis.call("MEMORY USAGE users:events")[1:]) < 100000
    tamis("learn", "-m", "late", *log, "--label", "neg", "-", stdin="word\n")
    assert tamis.info("late")["lessons"] == {"pos": 1, "neg": 1}
    tamis("rebuild", "-m", "late", *log)
    assert redis.call("EXISTS users:large:1") == ":0"


def test_a_bulk_change_waits_for_its_replay(tamis, redis):
    log = ("--log", redis.url)
    tamis("learn", "-m", "a", *log,
          tamis.write("old.tsv", samples.reviews(range(60))))
    with node(tamis, redis, "b") as daemon:
        def verdict():
            return daemon.ask({"text": "xylophone"})[0]["probabilities"]

        settled(tamis, "a", "b")
        before = verdict()
        with open(tamis.folder / "b/lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # No replay can start.
            tamis("learn", "-m", "a", *log, "--label", "new", "-",
                  stdin="xylophone\n" * 300)
            wait_until(lambda: "new" in tamis.info("b")["lessons"])
            assert verdict() == before
            tamis("export", "-m", "b", "backup")
        assert settled(tamis, "a", "b")["lessons"]["new"] == 300
        wait_until(lambda: verdict().get("new", 0) > 0.5)
    assert tamis.score("-", model="backup",
                       stdin="xylophone\n")[0]["label"] == "new"


def test_the_manuals_user_has_enough_rights(tamis, redis):
    manual = (ROOT / "docs/cluster.md").read_text()
    assert redis.call(re.search("ACL SETUSER .*", manual)[0]) == "+OK"
    url = f"redis://tamis:PASSWORD@127.0.0.1:{redis.port}"
    tamis("init", "-m", "first", "--per-user")
    with Daemon(tamis, "-m", "first", "--log", url) as daemon:
        tamis("learn", "-m", "second", "--log", url, "--user", "one",
              "--label", "pos", "-",
              stdin=f"{' '.join(map(str, range(1000)))}\n" * 700)
        assert "outcome" in change(daemon, "first", 1, "neg")
        tamis("rebuild", "-m", "second", "--log", url)
        assert settled(tamis, "first", "second")["lessons"] == {
            "pos": 700, "neg": 1}
    assert redis.call("ACL LOG") == "*0"
