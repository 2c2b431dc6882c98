"""The README's commands, as they stand there."""

import re
import shlex
import subprocess

from daemon import Daemon
from program import BUILD, ROOT

README = (ROOT / "README.md").read_text()


def test_the_commands_work(tamis):
    (tamis.folder / "build").symlink_to(BUILD)
    (tamis.folder / "corpora").symlink_to(ROOT / "corpora")
    *script, serve = "".join(
        re.findall(r"```sh\n(.*?)```", README, re.S)).splitlines()
    output = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", "\n".join(script)], check=True,
        cwd=tamis.folder, stdout=subprocess.PIPE, text=True).stdout
    assert "1\tpositive\t" in output
    assert "score of negative over positive" in output
    assert float(re.search(r"accuracy +(\S+)", output)[1]) > 0.9
    assert "X-Tamis-Status: not-ready (needs 49 more ham and 9 more" in output
    assert (tamis.folder / "report.html").exists()
    assert tamis.info("reviews")["lessons"] == {}

    # The port that it names may be taken here.
    words = shlex.split(re.sub(r":\d+", ":0", serve))
    assert words[:2] == ["build/tamis", "serve"]
    with Daemon(tamis, *words[2:]) as daemon:
        assert b"<title>Tamis</title>" in daemon.http("GET", "/")[1]


def test_every_link_in_the_manual_leads_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    for page in pages:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
            assert (page.parent / target).exists(), f"{page}: {target}"
    for page in pages[1:]:
        assert f"(docs/{page.name})" in README
