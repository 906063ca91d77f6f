"""`cmake --install` of build/, or the folder that IXJIT_BUILD names, as other projects use it."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("IXJIT_BUILD", ROOT / "build")).resolve()
STRICT_C = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wstrict-prototypes", "-Werror"]
LOOKUP_OUTPUT = """\
call: 30 31 0 1 20 21
plan: 10 11 0 1 20 21
mask: 20 21 30 31
error: take: index 4 at ids[1] is out of range"""


def run(*command, **variables):
    environment = {**os.environ, "IXJIT_CACHE_SIZE": "0", **variables}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_example(name, prefix, folder, *options):
    source = ROOT / "examples" / name
    run("cmake", "-GNinja", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}", *options)
    run("cmake", "--build", folder)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved once it is installed, so that a path which was written into it would be wrong."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def library(prefix):
    return next(prefix.rglob("libixjit.so"))


def test_the_command_finds_its_library(prefix, library):
    assert "ixjit" in run(prefix / "bin/ixjit", "--version")
    found = re.search(r"libixjit\.so\.\d+\.\d+ => (\S+)", run("ldd", prefix / "bin/ixjit"))
    assert found
    assert Path(found[1]).samefile(library)


def test_the_library_exports_only_its_interface(prefix, library):
    lines = run("nm", "--dynamic", "--defined-only", "--demangle", library).splitlines()
    symbols = [line.split(maxsplit=2)[2] for line in lines]
    header = (prefix / "include/ixjit/ixjit.h").read_text()
    c_functions = set(re.findall(r"\b(ixjit_\w+)\(", header))
    assert {symbol for symbol in symbols if "::" not in symbol} == c_functions

    headers = "".join(path.read_text() for path in prefix.glob("include/ixjit/*.hpp"))
    for symbol in set(symbols) - c_functions:
        ours = re.match(r"(?:(?:typeinfo|typeinfo name|vtable) for )?ixjit::([\w:]+)", symbol)
        assert ours, symbol
        assert "State::" not in ours[1], symbol
        # The command and the Python package call those of ixjit::internal.
        name = ours[1].split("::")[-1]
        assert ours[1].startswith("internal::") or re.search(rf"\b{name}\b", headers), symbol


def test_users_need_no_llvm_and_no_cuda(prefix, library):
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "--dynamic", library))
    assert "libc.so.6" in needed
    assert [name for name in needed if re.search("LLVM|z3|cuda|nvrtc", name)] == []
    for header in prefix.glob("include/ixjit/*"):
        for name in re.findall(r'#include [<"](.*)[>"]', header.read_text()):
            assert re.fullmatch(r"ixjit/.*|dlpack/dlpack\.h|std(def|int)\.h|\w+", name), header


@pytest.mark.skipif(not Path("/etc/debian_version").exists(), reason="they are Debian's files")
def test_the_notices_are_installed(prefix):
    assert "LLVM Exceptions" in (prefix / "share/doc/ixjit/notices/LLVM.txt").read_text()


def test_pkg_config_builds_the_c_example_as_strict_c99(library, tmp_path):
    search = str(library.parent / "pkgconfig")
    flags = run("pkg-config", "--cflags", "--libs", "ixjit", PKG_CONFIG_PATH=search).split()
    run("cc", *STRICT_C, ROOT / "examples/c/lookup.c", *flags, "-o", tmp_path / "lookup")
    assert run(tmp_path / "lookup", LD_LIBRARY_PATH=str(library.parent)).startswith(LOOKUP_OUTPUT)


def test_a_project_in_c_alone_finds_the_package(prefix, tmp_path):
    build_example("c", prefix, tmp_path)
    assert run(tmp_path / "lookup").startswith(LOOKUP_OUTPUT)


def test_ixjit_starts_no_thread_in_a_host_that_has_its_own(prefix, tmp_path):
    build_example("host_runtime", prefix, tmp_path, "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror")
    counter = tmp_path / "count_threads.so"
    run("cc", "-shared", "-fPIC", ROOT / "tests/install/count_threads.c", "-o", counter)
    output = run(tmp_path / "host_runtime", LD_PRELOAD=str(counter))
    assert re.search(r"3 workers ran [1-9]\d+ tasks", output)
    assert output.count("a thread starts") == 3
