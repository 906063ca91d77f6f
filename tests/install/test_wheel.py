"""The wheel that `make test` has built, repaired and installed."""

import platform
import re
from importlib.metadata import distribution
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"

pytestmark = pytest.mark.skipif(
    platform.freedesktop_os_release().get("VERSION_CODENAME") != "bookworm",
    reason="the notices and the oldest glibc are those of a build on Debian 12",
)

# What each notice must hold, by the library's name.
NOTICES = {
    "Abseil": "Apache",
    "Apache-2.0": "TERMS AND CONDITIONS",
    "CLI11": "University of Cincinnati",
    "DLPack": "Apache",
    "LLVM": "LLVM Exceptions",
    "fmt": "Victor Zverovich",
    "nanobind": "Wenzel Jakob",
    "nlohmann_json": "Niels Lohmann",
    "numpy": "POSSIBILITY OF SUCH DAMAGE",
    "robin_map": "DEALINGS IN THE",
    "xxHash": "Yann Collet",
    "zstd": "Redistribution and use",
}


def test_it_has_a_notice_for_each_library_in_it():
    wheel = distribution("ixjit")
    for name, words in NOTICES.items():
        assert words in wheel.read_text(f"licenses/{name}.txt"), name
    copied = [file.name for file in wheel.files if file.parts[0] == "ixjit.libs"]
    assert {re.match(r"lib(\w+)", name)[1] for name in copied} <= NOTICES.keys()


def test_it_needs_no_later_glibc_than_the_docs_say():
    promised = re.search(r"glibc 2\.(\d+) or later", (DOCS / "install.md").read_text())
    needed = re.search(r"Tag: .*manylinux_2_(\d+)", distribution("ixjit").read_text("WHEEL"))
    assert int(needed[1]) <= int(promised[1])
