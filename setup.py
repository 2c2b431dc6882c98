"""Has CMake build the program and the native part of the Python package.

CMAKE_ARGS adds options. TAMIS_BUILD names a build folder of this checkout to
use, so that what is compiled there is not compiled again.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.install import install

ROOT = Path(__file__).resolve().parent
# Builds for several versions of Python share all but the module.
BUILD = os.environ.get("TAMIS_BUILD") or ROOT / "build-wheel"


def cmake(*words: object) -> None:
    subprocess.run(["cmake", *map(str, words)], check=True)


class BuildWithCMake(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        if not os.environ.get("TAMIS_BUILD"):
            # pip puts pybind11 somewhere on the path of this interpreter.
            cmake("-S", ROOT, "-B", BUILD, "-DTAMIS_BUILD_PYTHON=ON",
                  "-DTAMIS_BUILD_TESTS=OFF", "-Upybind11_DIR", "-U*Python*",
                  f"-DPython_EXECUTABLE={sys.executable}",
                  f"-Dpybind11_ROOT={';'.join(sys.path)}",
                  *shlex.split(os.environ.get("CMAKE_ARGS", "")))
        cmake("--build", BUILD, "--target", "tamis_python", "tamis",
              "--parallel", len(os.sched_getaffinity(0)))
        package = Path(self.get_ext_fullpath(extension.name)).resolve().parent
        cmake("--install", BUILD, "--component", "python", "--strip",
              "--prefix", package)


class InstallWithProgram(install):  # type: ignore[misc]
    """The command is the program itself, so that it starts without Python."""

    def run(self) -> None:
        super().run()
        data = Path(self.install_data).resolve()
        cmake("--install", BUILD, "--component", "program", "--strip",
              "--prefix", data)
        os.makedirs(self.install_scripts, exist_ok=True)
        shutil.move(data / "bin/tamis", Path(self.install_scripts, "tamis"))


setup(version=re.findall(r"project\(tamis VERSION (\S+)",
                         (ROOT / "CMakeLists.txt").read_text())[0],
      ext_modules=[Extension("tamis._native", sources=[])],
      cmdclass={"build_ext": BuildWithCMake, "install": InstallWithProgram})
