"""The Debian package and the installed library, outside the checkout."""

import json
import gzip
import os
import re
import shutil
import subprocess
import time
import zipfile
from pathlib import Path

import pytest

import samples
from program import BUILD, PROGRAM, ROOT, require

# Runs as root in a mount namespace, where changes to the system vanish.
PACKAGE_LIFE = r"""
mount -t tmpfs none layers
for top in etc usr var; do
  mkdir layers/$top layers/$top.work
  mount -t overlay none /$top \
    -o lowerdir=/$top,upperdir=$PWD/layers/$top,workdir=$PWD/layers/$top.work
done
mount -t tmpfs none /run
mount -t tmpfs none "$CHECKOUT"
model=/var/lib/tamis/spam
as() { setpriv --reuid "$1" --regid nogroup --groups "$2" "${@:3}"; }
ask() {
  as nobody "$1" curl -s --unix-socket "/run/tamis/$2.sock" --data-binary @- \
    -H 'Content-Type: message/rfc822' "http://localhost/v1/$3" <new.eml ||
    echo -n '{"status": "no connection"}'
  echo
}

dpkg -i tamis_*.deb >&2
tamis learn -m $model --label ham ham.mbox
tamis learn -m $model --label spam spam.mbox
unit=/lib/systemd/system/tamis.service
setpriv --reuid tamis --regid tamis --init-groups \
  $(sed -n 's/^ExecStart=//p' $unit) 2>log &
until [ "$(grep -c listening log)" = 3 ]; do kill -0 $!; sleep 0.05; done
as nobody nogroup test -w /var/spool/postfix/tamis/milter.sock
ask nogroup score score
ask nogroup score 'learn?label=spam'
ask nogroup teach 'learn?label=spam'
ask tamis-teach teach 'learn?label=spam'
kill $!
wait $!

dpkg -i tamis_*.deb >&2
cp /usr/bin/tamis .
dpkg --purge tamis >&2
./tamis info -m $model --json
"""


def run(folder, *words, **options):
    return subprocess.run(words, cwd=folder, check=True, text=True,
                          stdout=subprocess.PIPE, **options).stdout


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run(folder, "cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    return next(folder.glob("tamis_*.deb"))


def test_the_package_learns_serves_and_keeps_its_model(tamis, package):
    require(os.geteuid() == 0, "installing a package takes root")
    shutil.copy(package, tamis.folder)
    (tamis.folder / "layers").mkdir()
    for label in ("ham", "spam"):
        tamis.write(f"{label}.mbox", samples.mbox(label, range(80)))
    tamis.write("new.eml", samples.message("spam", 500))
    score, readonly, stranger, member, info = map(json.loads, run(
        tamis.folder, "unshare", "--mount", "bash", "-ec", PACKAGE_LIFE,
        env={"PATH": "/usr/sbin:/usr/bin", "CHECKOUT": ROOT}).splitlines())
    assert (score["label"], score["status"]) == ("spam", "sure")
    assert "read-only" in readonly["reason"]
    assert stranger["status"] == "no connection"
    assert member["outcome"] == "learned"
    assert info["lessons"] == {"ham": 80, "spam": 81}


def test_the_package_has_a_manual_and_completion(tmp_path, package):
    run(tmp_path, "dpkg", "-x", package, ".")
    share = tmp_path / "usr/share"
    manual = run(share, "zcat", "man/man1/tamis.1.gz")
    assert len(re.findall(r"^\.SS ", manual, re.M)) == 16
    assert list((share / "tamis/dovecot").glob("*.sieve"))
    for line, choices in (("sc", "score"), ("learn --dry", "--dry-run"),
                          ("info --mo", "--model")):
        assert run(share, "bash", "-c", f"""
            . bash-completion/completions/tamis
            COMP_WORDS=(tamis {line}) COMP_CWORD={len(line.split())}
            _tamis {PROGRAM}; echo "${{COMPREPLY[*]}}" """).strip() == choices


def test_the_package_has_the_notice_of_each_library(tmp_path, package):
    run(tmp_path, "dpkg", "-x", package, ".")
    notices = (tmp_path / "usr/share/doc/tamis/copyright").read_text()
    names = re.search(r"set\(TAMIS_PROGRAM_ARCHIVES (.*?)\)",
                      (ROOT / "cmake/StaticLibraries.cmake").read_text(), re.S)
    archives = [f"/usr/lib/*/lib{name.replace('absl', 'absl_base')}.a"
                for name in names[1].split()]
    headers = ["/usr/include/" + name for name in (
        "fmt/core.h", "hwy/highway.h", "nlohmann/json.hpp", "simdjson.h")]
    for line in run(ROOT, "dpkg", "-S", *archives, *headers).splitlines():
        name = line.partition(":")[0]
        if "boost" not in name:  # Its licence asks for no notice in a binary.
            notice = Path("/usr/share/doc", name, "copyright").read_text()
            assert notice in notices, name
    for name in ("Apache-2.0", "MPL-2.0"):
        assert Path("/usr/share/common-licenses", name).read_text() in notices
    assert "WHATWG" in notices and "cjdict.txt" in notices  # ICU's data.


def test_the_program_has_no_library_under_the_lgpl(tamis):
    sizes = {name: int(size, 16) for size, name in re.findall(
        r"^\w+ (\w+) \w (\w+)$", run(ROOT, "nm", "-S", PROGRAM), re.M)}
    assert "psl_builtin" in sizes
    theirs = re.compile(r"_?(g|csv|idn2|u8|nettle)_(?!.*_[0-9]+$)")
    assert not [name for name, size in sizes.items()
                if theirs.match(name) and size > 16]  # A stub is smaller.
    assert not re.search("glib|csv|idn|unistring|nettle",
                         run(ROOT, "ldd", PROGRAM))

    # The inputs that come nearest to the stubs: a host that is not ASCII, and
    # a zip that is encrypted with AES.
    tamis.write("idn.eml", "From: a@b.bücher.de\n\nhttp://www.例え.公司.cn/\n")
    assert "link=" in tamis("tokens", "idn.eml").out
    with zipfile.ZipFile(tamis.folder / "locked.zip", "w") as archive:
        entry = zipfile.ZipInfo("rows.txt")
        entry.extra = b"\x01\x99\x07\x00\x02\x00AE\x03\x00\x00"
        archive.writestr(entry, "x" * 100)
    locked = (tamis.folder / "locked.zip").read_bytes()
    # The flags and the method, in both of the entry's headers.
    tamis.write("locked.zip", locked.replace(b"\x14\0\0\0\0\0",
                                             b"\x14\0\x01\0\x63\0"))
    assert "locked.zip" in tamis("tokens", "locked.zip", code=65).err


def test_the_package_has_the_starter_model(tmp_path, package):
    run(tmp_path, "dpkg", "-x", package, ".")
    assert "1\tpositive\t" in run(
        tmp_path, "usr/bin/tamis", "score", "-m", "builtin:sentiment", "-",
        input="Lovely staff")
    for name in ("sentiment.tamis", "sentiment-credits.txt"):
        file = tmp_path / "usr/share/tamis/builtin" / name
        assert file.stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize("sent", [
    "Sent", "INBOX.Sent Items", "Gesendete Elemente", "Posta inviata",
    "&AMk-l&AOk-ments envoy&AOk-s", "Enviados", "Verzonden items", "Skickat"])
def test_the_timer_learns_only_old_read_mail(tamis, sent):
    for number, (name, days) in enumerate((
            ("cur/old:2,S", 5), ("cur/old flagged:2,FS", 5),
            ("cur/recent:2,S", 1), ("cur/unread:2,", 5), ("new/unseen", 5),
            ("cur/deleted:2,ST", 5), ("cur/ancient:2,S", 90),
            (".Junk/cur/junk:2,S", 5), ("cur/x\nham other:2,S", 5),
            ("cur/marked:2,S", 5), ("cur/marked packed:2,S", 5),
            ("cur/rspamd:2,S", 5), ("cur/keyword:2,Sa", 5),
            (".Presents/cur/gift:2,S", 5), (".Archive.Sent/cur/kept:2,S", 5),
            (f".{sent}/cur/sent:2,S", 1))):
        mark = ("X-Spam-Flag: YES\n" if "marked" in name
                else "X-Spam: Yes\n" if "rspamd" in name else "")
        letter = samples.message("ham", number, mark)
        if "/sent" in name:
            letter = b"To: ann@example.net\n\nHello\n"
        path = tamis.write(f"home/bob/Maildir/{name}", gzip.compress(letter)
                           if "packed" in name else letter)
        os.utime(path, (time.time() - days * 86400,) * 2)
    tamis.write("home/bob/Maildir/dovecot-keywords", "0 $Junk\n")
    tamis("learn", "-m", "model", "--label", "spam", "home/bob/Maildir/"
          "cur/old flagged:2,FS")
    for _ in range(2):
        run(tamis.folder, ROOT / "packaging/learn-read-mail", "model", env={
            "PATH": f"{PROGRAM.parent}:/usr/bin",
            "MAILDIRS": "home/*/Maildir"})
        assert tamis.info()["lessons"] == {"ham": 1, "spam": 1}
    assert tamis.info()["batches"][1]["automatic"]
    assert (tamis.folder / "model/sent").exists()


def build_consumer(folder, snippet, *options):
    """Builds the example against a snippet in docs/programmer.md."""
    snippets = re.findall(r"```cmake\n(.*?)```",
                          (ROOT / "docs/programmer.md").read_text(), re.S)
    source, = (ROOT / "tests/example").glob("*.cc")
    shutil.copy(source, folder / "main.cc")
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(consumer CXX)\n"
        f"{snippets[snippet]}add_executable(consumer main.cc)\n"
        "target_link_libraries(consumer PRIVATE tamis::tamis)\n")
    run(folder, "cmake", "-B", "build", *options)
    run(folder, "cmake", "--build", "build", "--parallel", str(os.cpu_count()))
    return run(folder, "build/consumer")


def test_a_project_links_the_installed_library(tmp_path):
    run(tmp_path, "cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    assert build_consumer(tmp_path, 0, "-DCMAKE_PREFIX_PATH=prefix") == run(
        tmp_path, BUILD / "tests/tamis_example")
    assert run(tmp_path, "prefix/bin/tamis", "--version").startswith("tamis ")


def test_a_project_fetches_the_library_from_git(tmp_path):
    require((ROOT / ".git").exists(), "this is not a git checkout")
    commit = run(ROOT, "git", "rev-parse", "HEAD").strip()
    assert build_consumer(
        tmp_path, 1, f"-DTAMIS_URL=file://{ROOT}", f"-DTAMIS_TAG={commit}"
    ) == run(tmp_path, BUILD / "tests/tamis_example")
    assert not list(tmp_path.glob("build/_deps/tamis-build/tests"))
