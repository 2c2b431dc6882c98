"""Runs the fuzzers, one on each core, and fails if any finds a fault.

usage: run.py BUILD [SECONDS [NAME]...]

Each starts from seeds, and from a dictionary of the strings in the code that
it tests. BUILD/fuzz/NAME keeps its log, its corpus and any input that fails,
which `BUILD/tests/NAME_fuzzer INPUT` tries again.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import ROOT, SEEDS

# Where in src/ the words are that each fuzzer's input is made of.
SOURCES = {
    "files": "input/mailboxes.cc input/binary.cc input/open_stream.cc",
    "html": "mail/html/*.cc mail/html/*.h",
    "http": "server/http/*.cc server/api_request.cc server/upload.cc",
    "json_lines": "server/api_request.cc server/upload.cc",
    "mbox": "input/mbox.cc input/mailboxes.cc",
    "message": "mail/*.cc text/encodings.cc ../tests/unit/mail_test.cc",
    "milter": "server/milter.cc",
    "rows": "input/*.cc",
    "spamd": "server/spamd.cc",
    "values": "model/settings.cc server/address.cc text/numbers.cc",
    "workbook": "input/workbook.cc input/cell_format.cc",
}
LITERAL = re.compile(rb'"((?:[^"\\\n]|\\[nrt"]|\\x[0-9a-f]{2})+)"')


def dictionary(name):
    words = {b"\r\n"}
    for pattern in SOURCES.get(name, "").split():
        for source in (ROOT / "src").glob(pattern):
            words.update(word.decode("unicode_escape").encode("latin1")
                         for word in LITERAL.findall(source.read_bytes()))
    return "".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n'
                   for word in sorted(words) if len(word) <= 40)


def fails(build, seconds, name):
    folder = build / "fuzz" / name
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS.get(name, [])):
        (corpus / f"seed{number}").write_bytes(
            seed.encode() if isinstance(seed, str) else seed)
    (folder / "words").write_text(dictionary(name))
    # A store syncs each change, which takes no time in memory.
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=memory) as scratch:
        done = subprocess.run(
            [build / "tests" / f"{name}_fuzzer", corpus, "-timeout=25",
             f"-max_total_time={seconds}", f"-dict={folder}/words",
             f"-artifact_prefix={folder}/", "-verbosity=0", "-print_funcs=0",
             "-print_final_stats=1"], env={**os.environ, "TMPDIR": scratch},
            stderr=subprocess.PIPE, text=True, errors="replace")
    (folder / "log").write_text(done.stderr)
    runs = "".join(re.findall(r"executed_units: (\d+)", done.stderr))
    print(f"{name} FAILED\n{done.stderr}" if done.returncode
          else f"{name}: {runs} inputs", flush=True)
    return done.returncode != 0


def main(build, seconds="30", *names):
    names = names or sorted(path.name.removesuffix("_fuzzer.cc")
                            for path in ROOT.glob("tests/fuzz/*_fuzzer.cc"))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return sum(pool.map(lambda name: fails(Path(build), seconds, name),
                            names))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
