"""The examples of the README and of docs/, against build/ or the folder that IXJIT_BUILD names."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("IXJIT_BUILD", "build")).resolve()
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# These build, install or benchmark the project, which takes minutes. Other steps of CI do that.
BUILDING = re.compile(
    r"(\w+=\S+ )*(make|cmake|pip|\S*python3?|scripts/\S+|build/bin/ixjit_\w+|cc)\b"
)
COMPILERS = {"c": ["cc", "-std=c99", "-pedantic"], "cpp": ["c++", "-std=c++20"]}


def examples_of(page):
    """The language and text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def examples_in(*languages):
    return [
        pytest.param(language, text, id=f"{page.name}-{number}")
        for page in PAGES
        for number, (language, text) in enumerate(examples_of(page), 1)
        if language in languages
    ]


@pytest.fixture
def run(tmp_path):
    """Runs a command in an empty folder, with the stand-in for a GPU."""
    if not (BUILD / "bin/ixjit").exists():
        pytest.skip("needs the library and the command in build/")
    libraries = [BUILD / "lib", BUILD / "stand-in", os.environ.get("LD_LIBRARY_PATH")]
    environment = {
        **{name: value for name, value in os.environ.items() if not name.startswith("IXJIT_")},
        "IXJIT_CACHE_DIR": str(tmp_path / "cache"),
        "PATH": f"{BUILD}/bin:{os.environ['PATH']}",
        "LD_LIBRARY_PATH": ":".join(map(str, filter(None, libraries))),
    }

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        if done.returncode != 0 and "CUDA needs NVRTC" in done.stderr:
            pytest.skip(done.stderr)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


@pytest.mark.parametrize(("language", "text"), examples_in("python"))
def test_a_python_example_runs(language, text):
    exec(text, {"__name__": "example"})


@pytest.mark.parametrize(("language", "text"), examples_in(*COMPILERS))
def test_a_program_compiles_and_succeeds(language, text, run, tmp_path):
    source = tmp_path / f"example.{language}"
    source.write_text(text)
    warnings = ["-Wall", "-Wextra", "-Werror"]
    run(*COMPILERS[language], *warnings, f"-I{ROOT}/include", source, f"-L{BUILD}/lib", "-lixjit")
    run("./a.out")


@pytest.mark.parametrize(("language", "text"), examples_in("sh", "console"))
def test_commands_succeed(language, text, run, tmp_path):
    if language == "console" or BUILDING.match(text):
        targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
        assert set(re.findall(r"^(?:\$ )?make (\w+)", text, re.MULTILINE)) <= set(targets)
        assert all((ROOT / script).exists() for script in re.findall(r"scripts/[\w.-]+", text))
        return
    (tmp_path / "build").symlink_to(BUILD)
    np.save(tmp_path / "photo.npy", np.zeros((256, 256, 3), np.uint8))
    save_file({"layer.0.weight": np.zeros((2, 3), np.float32)}, tmp_path / "model.safetensors")
    for name in ["kv", "in", "matrix", "small"]:
        np.save(tmp_path / f"{name}.npy", np.zeros((48, 64), np.float32))
    run("bash", "-euo", "pipefail", "-c", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_block_names_a_language_and_every_link_leads_somewhere(page):
    languages = {language for language, _ in examples_of(page)}
    assert languages <= {"python", "sh", *COMPILERS, "cmake", "console", "json", "text"}

    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
