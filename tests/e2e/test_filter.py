"""`tamis filter`, which must never lose the mail."""

import os
import subprocess

import pytest

from letters import (DOUBTFUL, OTHER_VERDICTS, SPAM, crlf, forged, header,
                     padded, spam_probability)
from program import PROGRAM
from samples import learn_mail, learn_reviews

FROM_LINE = b"From alice@example.org Mon Jan  4 09:00:00 2027\n"


def test_only_the_verdict_headers_change(tamis):
    def run(letter):
        return tamis("filter", "-m", "model", stdin=letter).stdout

    learn_mail(tamis)
    marked = run(DOUBTFUL)
    assert marked.endswith(DOUBTFUL)
    assert (header(marked, "X-Spam-Probability")
            == spam_probability(tamis.score("-", stdin=DOUBTFUL)[0]))
    assert run(forged(DOUBTFUL)) == run(marked) == marked
    assert run(crlf(DOUBTFUL)) == crlf(marked)
    assert run(FROM_LINE + DOUBTFUL) == FROM_LINE + marked

    odd = SPAM + b"\nFrom here\nX-Spam-Flag: NO\r\r\n\0\xff\n\n\nno end"
    assert run(odd).endswith(odd)
    assert header(run(odd), "X-Spam-Flag") == "YES"
    assert b"forged" not in run(b"no colon\n" + forged(SPAM))
    assert run(b"").startswith(b"X-Spam-Status: No")


def test_another_filters_headers_stay(tamis):
    learn_mail(tamis)
    letter = OTHER_VERDICTS + SPAM
    assert tamis("filter", "-m", "model",
                 stdin=forged(letter)).stdout.endswith(letter)

    letter = b"X-Spam-Flag: NO\nX-Spam-Status: No\n" + letter
    marked = tamis("filter", "-m", "model", "--own-headers",
                   stdin=b"x-tamis-flag: forged\n" + letter).stdout
    assert marked.endswith(letter)
    assert [line.split(b":")[0] for line
            in marked[:-len(letter)].splitlines()] == [
        b"X-Tamis-Flag", b"X-Tamis-Level", b"X-Tamis-Result",
        b"X-Tamis-Probability", b"X-Tamis-Status"]


def damage(tamis):
    learn_mail(tamis)
    tamis.write("model/log", b"\xff" * 5000)


@pytest.mark.parametrize("prepare, status", [
    (lambda tamis: None, "unscanned (the model is missing)"),
    (damage, "unscanned (the model is damaged)"),
    (lambda tamis: tamis("init", "-m", "model"),
     "not-ready (needs lessons of at least two labels)"),
    (learn_reviews, "not-ready (the model needs the labels ham and spam)")])
def test_mail_passes_without_a_verdict(tamis, prepare, status):
    prepare(tamis)
    marked = tamis("filter", "-m", "model", stdin=forged(SPAM)).stdout
    assert header(marked, "X-Tamis-Status") == status
    assert header(marked, "X-Spam-Flag") is None
    assert marked.endswith(SPAM)


def test_mail_over_the_limit_is_scored_and_passes_whole(tamis):
    learn_mail(tamis)
    large = padded(SPAM, 65 << 20)
    marked = tamis("filter", "-m", "model", stdin=forged(large)).stdout
    assert marked.endswith(large)
    assert marked.startswith(b"X-Spam-Flag: YES\n")


def test_a_damaged_file_for_scoring_is_passed_over(tamis):
    def filtered():
        return tamis("filter", "-m", "model", stdin=DOUBTFUL).stdout

    learn_mail(tamis)
    before = filtered()
    tamis("learn", "-m", "model", "--label", "spam", "-", stdin=DOUBTFUL)
    after = filtered()
    assert after != before
    file = tamis.folder / "model/snapshot-scoring"
    whole = file.read_bytes()
    for damaged in whole[:-9], whole[:200] + bytes(len(whole) - 200), b"":
        file.write_bytes(damaged)
        assert filtered() == after


def test_large_weights_are_checked_again_once_they_change(tamis):
    def filtered():
        return tamis("filter", "-m", "model", stdin=DOUBTFUL).stdout

    learn_mail(tamis, count=5000)
    before = filtered()
    assert (tamis.folder / "model/snapshot-checked").exists()
    assert filtered() == before
    snapshot = tamis.folder / "model/snapshot"
    status = snapshot.stat()
    with snapshot.open("r+b") as file:
        file.seek(1000)
        file.write(bytes(20000))
    os.utime(snapshot, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert filtered() == before
    assert snapshot.stat().st_ino != status.st_ino


def test_wrong_options_still_pass_the_mail(tamis):
    done = tamis("filter", "--modle", "model", stdin=SPAM, code=64)
    assert done.stdout.endswith(SPAM)


def test_a_failed_write_asks_to_be_tried_again(tamis):
    with open("/dev/full", "wb") as full:
        done = subprocess.run([PROGRAM, "filter", "-m", tamis.folder],
                              input=SPAM, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 75
