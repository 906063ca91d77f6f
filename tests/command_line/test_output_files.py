import io
import os
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

HALVES = ["run", "split(x, 2)", "x=x.npy"]


def transpose_to(path):
    return ["run", "x.T", "x=x.npy", "-o", path]


def folder_contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "x[9]", "x=x.npy"], "9"),
        (["run", "(x, astype(x, 'bf16'))", "x=x.npy", "-o", "new.npy"], "bf16"),
        ([*HALVES, "-o", "absent/b.npy"], "absent/b.npy: cannot write it: No such file"),
        ([*HALVES, "-o", "."], "Is a directory"),
        ([*HALVES, "-o", "/dev/full"], "No space left"),
        ([*HALVES, "-o", "n" * 300], "name too long"),
        (["run", "split(x, 4)", "x=x.npy", "-o", "a", "-o", "b", "-o", "n" * 300], "too long"),
    ],
)
def test_a_failed_run_changes_no_file(ixjit, x, arguments, cause):
    Path("old.npy").write_bytes(b"precious")
    before = folder_contents()
    assert cause in ixjit.refusal(arguments[0], "-o", "old.npy", *arguments[1:])
    assert folder_contents() == before


def test_a_write_that_stops_half_way_changes_no_file(ixjit, x):
    Path("old.npy").write_bytes(b"precious")
    before = folder_contents()

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150, 150))

    assert "too large" in ixjit.refusal(*transpose_to("old.npy"), preexec_fn=limit_file_size)
    assert folder_contents() == before


@pytest.mark.parametrize("name", ["O.PT", "o.pt:weight", "o.npy.gz", "o.csv"])
def test_a_name_of_another_format_is_refused(ixjit, x, name):
    assert ".npy files" in ixjit.refusal(*HALVES, "-o", "a.npy", "-o", name, status=2)
    assert os.listdir() == ["x.npy"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_it_writes_changes_no_file(ixjit, x, ending):
    Path("old.npy").write_bytes(b"precious")
    before = folder_contents()
    with subprocess.Popen(
        [ixjit.program, "run", "x, tile(x, 10000)", "x=x.npy", "-o", "old.npy", "-o", "-"],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL),
    ) as command:
        command.stdout.read(1000)  # the hidden file is written, and the pipe will not take the rest
        command.send_signal(ending)
        assert command.wait(60) == -ending
    assert folder_contents() == before


def test_an_output_may_be_an_input(ixjit, x):
    ixjit(*transpose_to("x.npy"))
    np.testing.assert_array_equal(np.load("x.npy"), x.T, strict=True)
    assert os.listdir() == ["x.npy"]


def test_an_old_file_keeps_its_permissions_and_a_new_one_follows_the_umask(ixjit, x):
    Path("old.npy").touch(0o600)
    ixjit(*HALVES, "-o", "old.npy", "-o", "new.npy", umask=0o027)
    assert [os.stat(name).st_mode & 0o777 for name in ("old.npy", "new.npy")] == [0o600, 0o640]


@pytest.mark.parametrize("target_exists", [True, False])
def test_a_symbolic_link_is_followed(ixjit, x, target_exists):
    Path("links").mkdir()
    Path("links/out.npy").symlink_to("../target.npy")
    if target_exists:
        Path("target.npy").touch()
    ixjit(*transpose_to("links/out.npy"))
    assert Path("links/out.npy").is_symlink()
    np.testing.assert_array_equal(np.load("target.npy"), x.T)


def test_a_loop_of_links_is_refused(ixjit, x):
    Path("loop").symlink_to("loop")
    assert "symbolic links" in ixjit.refusal(*transpose_to("loop"))


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_results_follow_each_other_down_a_pipe(ixjit, x, name):
    stream = io.BytesIO(ixjit(*HALVES, "-o", name, "-o", name).stdout)
    np.testing.assert_array_equal([np.load(stream), np.load(stream)], np.split(x, 2))


def test_standard_output_that_is_a_file_is_written_where_it_stands(ixjit, x):
    with open("log", "w+b", buffering=0) as log:
        log.write(b"before")
        ixjit(*transpose_to("/dev/stdout"), stdout=log)
        log.seek(0)
        assert log.read(6) == b"before"
        np.testing.assert_array_equal(np.load(log), x.T)


def test_a_named_pipe_stays_one(ixjit, x):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        ixjit(*transpose_to("pipe"))
        np.testing.assert_array_equal(np.load(io.BytesIO(reader.read())), x.T)
    assert Path("pipe").is_fifo()
