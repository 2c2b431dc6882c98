"""Has CMake build the native part of the Python package.

CMAKE_ARGS adds options. TAMIS_BUILD names a build folder of this checkout to
use, so that what is compiled there is not compiled again.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent


def cmake(*words: object) -> None:
    subprocess.run(["cmake", *map(str, words)], check=True)


class BuildWithCMake(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        folder = os.environ.get("TAMIS_BUILD")
        if not folder:
            folder = self.build_temp
            # pip puts pybind11 somewhere on the path of this interpreter.
            cmake("-S", ROOT, "-B", folder, "-DTAMIS_BUILD_PYTHON=ON",
                  "-DTAMIS_BUILD_TESTS=OFF", "-Upybind11_DIR",
                  f"-DPython_EXECUTABLE={sys.executable}",
                  f"-Dpybind11_ROOT={';'.join(sys.path)}",
                  *shlex.split(os.environ.get("CMAKE_ARGS", "")))
        cmake("--build", folder, "--target", "tamis_python",
              "--parallel", len(os.sched_getaffinity(0)))
        package = Path(self.get_ext_fullpath(extension.name)).resolve().parent
        cmake("--install", folder, "--component", "python", "--strip",
              "--prefix", package)


setup(version=re.findall(r"project\(tamis VERSION (\S+)",
                         (ROOT / "CMakeLists.txt").read_text())[0],
      ext_modules=[Extension("tamis._native", sources=[])],
      cmdclass={"build_ext": BuildWithCMake})
