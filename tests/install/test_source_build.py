"""Configures the checkout in other ways. Nothing here compiles the library."""

import json
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

HOST_PROJECT = f"""
cmake_minimum_required(VERSION 3.25)
project(host LANGUAGES C)
add_subdirectory("{ROOT}" ixjit)
add_executable(lookup "{ROOT}/examples/c/lookup.c")
target_link_libraries(lookup PRIVATE ixjit::ixjit)
"""


def configure(source, build, *options):
    command = ["cmake", "-GNinja", "-S", source, "-B", build, *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_add_subdirectory_leaves_the_host_project_as_it_was(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(HOST_PROJECT)
    build = tmp_path / "build"
    done = configure(tmp_path, build, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    assert done.returncode == 0, done.stderr

    units = json.loads((build / "compile_commands.json").read_text())
    (ours,) = [unit["command"].split() for unit in units if unit["file"].endswith("lookup.c")]
    assert [word for word in ours if word.startswith("-")] == [f"-I{ROOT}/include", "-o", "-c"]
    subprocess.run(ours, cwd=build, check=True)

    links = re.findall(r"^build (\S+): \w+_LINKER", (build / "build.ninja").read_text(), re.M)
    assert sorted(Path(link).name.split(".")[0] for link in links) == ["libixjit", "lookup"]
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (build / "CMakeCache.txt").read_text()
    subprocess.run(["cmake", "--install", build, "--prefix", tmp_path / "prefix"], check=True)
    assert not (tmp_path / "prefix").exists()


def test_a_build_says_all_that_it_lacks(tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ["fmt", "LLVM", "doctest"]]
    done = configure(ROOT, tmp_path, *hidden)
    assert done.returncode != 0
    assert "apt-get install libfmt-dev llvm-19-dev doctest-dev\n" in done.stderr
