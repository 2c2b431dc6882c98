"""An installed wheel from tools/build-wheel. Run by tools/check-wheels."""

import os
import re
import subprocess
import sys
from pathlib import Path

from program import PROGRAM
from tamis import Model, _native

PREFIX = Path(sys.prefix)


def test_the_command_and_the_package_have_every_starter(tamis):
    starters = list((PREFIX / "share/tamis/builtin").glob("*.tamis"))
    assert starters
    for name in (f"builtin:{file.stem}" for file in starters):
        result, = tamis.score("-", model=name, stdin="Lovely staff")
        assert result["label"] == "positive"
        assert Model(name).score("Lovely staff").probability == (
            result["probability"])


def test_it_takes_only_the_runtimes_from_the_system():
    for binary in (PROGRAM, _native.__file__):
        assert Path(binary).is_relative_to(PREFIX)
        loaded = subprocess.check_output(["ldd", binary], text=True)
        assert not re.search("not found|glib|csv|idn|unistring|nettle", loaded)
        assert {name for name, path in re.findall(r"(\S+)\.so\S* => (\S+)",
                                                  loaded)
                if not Path(os.path.normpath(path)).is_relative_to(PREFIX)
                } == {"libc", "libm", "libgcc_s", "libstdc++"}


def test_each_library_has_its_notice():
    notices = (PREFIX / "share/doc/tamis/copyright").read_text()
    assert "Add this notice" not in notices
    libraries = list(PREFIX.rglob("tamis-lib*.so*"))
    assert libraries
    packages = re.findall(r"^==== (\S+)-dev ====$", notices, re.M)
    for library in libraries:
        assert library.name.removeprefix("tamis-").startswith(tuple(packages))
