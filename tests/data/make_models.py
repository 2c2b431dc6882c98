"""Stores small models with a build of Tamis, for later ones to open.

usage: make_models.py PROGRAM FOLDER

Run it once for each format version, with the commit that is released. It needs
the peers that tools/check unpacks.
"""

import base64
import json
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import program  # noqa: E402
import samples  # noqa: E402
from redis_server import Redis  # noqa: E402


def reviews(numbers):
    return "id\tlabel\ttext\n" + "".join(
        f"{label}{number}\t{label}\t{samples.sentence(label, number, 6)}\n"
        for number in numbers for label in ("pos", "neg"))


def rows(numbers):
    return "id,label,size,shade\n" + "".join(
        f"{label}{n},{label},{size + n % 7}.5,{shades[n % 3]}\n"
        for n in numbers for label, size, shades in (
            ("pos", 10, ("Red", "Red", "Blue")),
            ("neg", 15, ("Blue", "Green", "Red"))))


def mail(label, numbers):
    return samples.mbox(label, numbers).decode()


TEXT = ("in.tsv", reviews(range(40)), reviews([50]), reviews([51]),
        reviews([0]).replace("\tneg\t", "\tpos\t"), reviews(range(60, 64)))
TABLE = ("in.csv", rows(range(40)), rows([50]), rows([51]),
         rows([0]).replace(",neg,", ",pos,"), rows(range(60, 64)))
MODELS = {"corrected": TEXT, "multinomial": TEXT, "bernoulli": TEXT,
          "complement": TEXT, "table": TABLE}


def teach(tamis, model, material, *words):
    """A base, and after it: lessons, a removal and a wrong label."""
    file, first, later, gone, slip, probe = material
    for batch, content in (("first", first), ("later", later),
                           ("gone", gone), ("slip", slip)):
        tamis("learn", "-m", model, "--batch", batch, *words,
              *(["--user", "editor"] if batch == "slip" else []),
              tamis.write(file, content))
    tamis("forget", "-m", model, "--batch", "gone", *words)
    return file, probe


def describe(tamis, model, file, probe):
    info = tamis.info(model)
    return {"lessons": info["lessons"], "batches": info["batches"],
            "digest": info["digest"], "file": file, "probe": probe,
            "results": tamis.score(tamis.write(file, probe), model=model)}


def main():
    program.PROGRAM = Path(sys.argv[1]).resolve()
    out = Path(sys.argv[2])
    expected = {}
    with tempfile.TemporaryDirectory() as folder:
        tamis = program.Tamis(folder)
        for name, material in (*MODELS.items(), ("per-user", TEXT)):
            tamis("init", "-m", name, "--ngrams", 2, *(
                ["--kind", name] if name in MODELS else ["--per-user"]))
            expected[name] = describe(tamis, name,
                                      *teach(tamis, name, material))
        for label in ("ham", "spam"):
            tamis("learn", "-m", "mail", "--ngrams", 1, "--batch", label,
                  "--label", label,
                  tamis.write("in.mbox", mail(label, range(12))))
        expected["mail"] = describe(tamis, "mail", "in.mbox",
                                    mail("ham", [90]) + mail("spam", [90]))

        redis = Redis(tamis.folder)
        try:
            tamis("init", "-m", "member", "--ngrams", 2)
            expected["member"] = describe(tamis, "member", *teach(
                tamis, "member", TEXT, "--log", redis.url))
            stream = {key: base64.b64encode(
                redis.ask("DUMP", "tamis:" + key)).decode()
                for key in ("head", "base", "events", "trail")}
        finally:
            redis.kill()

        for name in expected:
            shutil.copy(tamis.folder / name / "log", out / f"{name}.log")
        tamis("export", "-m", "corrected", out.resolve() / "corrected.export")
        if "--weights" in tamis("export", "--help").out:
            for name in ("corrected", "bernoulli", "table", "per-user"):
                tamis("export", "-m", name, "--weights",
                      out.resolve() / f"{name}.weights")
    for name, content in (("expected", expected), ("stream", stream)):
        (out / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")


if __name__ == "__main__":
    main()
