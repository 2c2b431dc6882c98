"""Stores files of weights and their results, for later releases to match.

usage: make_weights.py PROGRAM FOLDER

Run it once for each format version, with the commit that is released. The
models are ready, so that their probes meet every rule of the judge.
"""

import json
import random
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import program  # noqa: E402
import samples  # noqa: E402

SEPARATOR = "From MAILER-DAEMON Mon Jan  4 09:00:00 2027\n"
LIST = "".join(f"List-{name}: <mailto:team-{name.lower()}@lists.example.org>"
               "\n" for name in ("Help", "Post", "Subscribe", "Id"))
ROUTE = "".join(f"Received: from relay{n}.offers{n}.example by hop{n} with "
                f"tool{n} {n}\n" for n in range(9))


def letter(head, number, body):
    """Headers like those of one label, over any body."""
    more = {"ham": LIST, "spam": ROUTE}[head] * (number % 4 == 0)
    top = samples.message(head, number, more).decode().partition("\n\n")[0]
    return f"{SEPARATOR}{top}\n\n{body}\n\n"


def mail(label, numbers):
    return "".join(letter(label, n, samples.sentence(label, n, 8))
                   for n in numbers)


def odd_mail():
    """Plain, padded, mixed and unfamiliar messages."""
    rng = random.Random(1)
    return "".join(
        letter(head, 900 + spam + new, " ".join(
            [samples.sentence("spam", spam, spam),
             samples.sentence("ham", ham, ham),
             *(f"x{rng.getrandbits(20):x}" for _ in range(new))]))
        for head in ("ham", "spam")
        for spam, ham, new in ((20, 0, 0), (0, 20, 0), (4, 90, 0), (10, 8, 0),
                               (30, 0, 25), (30, 2, 70), (0, 0, 9),
                               (60, 0, 9), (60, 0, 17), (60, 0, 33)))


def topics(count, labels):
    rng = random.Random(count)
    return "".join(
        f"topic{n % labels}\t" + " ".join(
            f"w{rng.randrange(12) + 6 * (n % labels)}" for _ in range(4))
        + "\n" for n in range(count)) + "topic0\tunheard of\n"


def loans(count):
    rng = random.Random(count)
    return "label,income,rate,region\n" + "".join(
        f"{('good', 'bad')[n % 2]},{rng.gauss(50000, 20000):.0f},"
        f"{rng.gauss(0.03 + n % 2 / 20, 0.01):.3f},{rng.choice('NSE')}\n"
        for n in range(count))


def main():
    program.PROGRAM = Path(sys.argv[1]).resolve()
    out = Path(sys.argv[2]).resolve()
    out.mkdir()
    expected = {}
    with tempfile.TemporaryDirectory() as folder:
        tamis = program.Tamis(folder)

        def store(name, file, probe, *words):
            tamis("export", "-m", name, "--weights", out / name)
            tamis.write(file, probe)
            expected[name] = {
                "file": file, "probe": probe, "words": words,
                "results": tamis.score(*words, file, model=out / name)}

        for name, options in (("mail", []), ("strict", ["--threshold", 0.99]),
                              ("users", ["--per-user"])):
            tamis("init", "-m", name, "--ngrams", 2, *options)
            for label, numbers, user in (
                    ("ham", range(400), ""), ("spam", range(60), ""),
                    ("spam", [70], ""), ("ham", [71], "Pat")):
                tamis("learn", "-m", name, "--label", label, "--user", user,
                      tamis.write("in.mbox", mail(
                          "spam" if user else label, numbers)))
            store(name, "in.mbox", odd_mail(), "--user", "Pat")
        shutil.copy(tamis.folder / "mail/log", out / "mail.log")
        for name, options in (("topics", ["--threshold", 0.6]),
                              ("multinomial", ["--kind", "multinomial"]),
                              ("complement", ["--kind", "complement"])):
            tamis("learn", "-m", name, "--ngrams", 1, *options,
                  tamis.write("in.tsv", topics(200, 9)))
            store(name, "in.tsv", topics(9, 9).replace("unheard of", "zz"))
        tamis("learn", "-m", "loans", "--kind", "table",
              tamis.write("in.csv", loans(60)))
        store("loans", "in.csv", loans(6))
    (out / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
