"""The daemon's warning that texts no longer resemble the lessons."""

import json

import pytest

import samples
from daemon import Daemon, wait_until


@pytest.mark.parametrize("kind", ["corrected", "multinomial"])
def test_unfamiliar_traffic_is_warned_of_while_it_lasts(tamis, kind):
    tamis("learn", "-m", "model", "--kind", kind,
          tamis.write("a.tsv", samples.reviews(range(200))))
    with Daemon(tamis, "-m", "model", "--quiet") as daemon:
        def warnings_after(subject, count, op="score"):
            daemon.ask(*({"op": op, "text": samples.sentence(subject, number)}
                         for number in range(1000, 1000 + count)))
            reply = daemon.http("GET", "/v1/models?brief=1")[1]
            return json.loads(reply)["models"][0]["warnings"]

        assert warnings_after("ham", 300, "explain") == []
        assert warnings_after("ham", 50) == []  # Too few to tell.
        assert warnings_after("pos", 1000) == []
        [warning] = warnings_after("ham", 1000)
        assert "unlike the lessons" in warning
        wait_until(lambda: "unlike the lessons" in daemon.log())
        metrics = daemon.metrics()
        assert metrics['tamis_recent_unfamiliar_ratio{model="model"}'] > (
            metrics['tamis_expected_unfamiliar_ratio{model="model"}'])
        assert warnings_after("neg", 2000) == []
