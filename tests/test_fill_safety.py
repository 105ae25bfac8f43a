"""Nothing is overwritten unasked, and no write is left half done."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import smooth

FILL = ("fill", "in.npy", "-m", "mean", "-o")
DIES_WHILE_WRITING = """
import os, signal, sys, numpy
from inpaint_core.cli import main

def save(file, array):
    file.write(b"half of it")
    file.flush()
    os.kill(os.getpid(), int(sys.argv[1]))

signal.signal(signal.SIGINT, signal.default_int_handler)
numpy.save = save
main(sys.argv[2:])
"""


@pytest.fixture(autouse=True)
def files(cli):
    np.save("in.npy", np.where(np.eye(100), np.nan, smooth((100, 100))))
    Path("old.npy").write_bytes(b"old")


def test_only_force_overwrites_and_privacy_is_kept(cli):
    original = Path("in.npy").read_bytes()
    for name in ("old.npy", "in.npy"):
        cli(*FILL, name).failed_with(name, "--force")
    assert Path("old.npy").read_bytes() == b"old" and Path("in.npy").read_bytes() == original
    Path("in.npy").chmod(0o600)
    cli(*FILL, "in.npy", "--force").succeeded()
    assert np.isfinite(np.load("in.npy")).all() and Path("in.npy").stat().st_mode & 0o777 == 0o600


def test_results_never_replace_each_other_or_the_mask(cli):
    Path("other").mkdir()
    np.save("other/in.npy", np.ones((100, 100)))
    cli("fill", "in.npy", "other/in.npy", "-o", "out").failed_with("would all be written")
    np.save("mask.npy", np.eye(100))
    cli(*FILL, "mask.npy", "--holes", "mask.npy", "--force").failed_with(
        "another of this command's inputs"
    )


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_write_leaves_the_old_file(number):
    command = [
        sys.executable,
        "-c",
        DIES_WHILE_WRITING,
        str(int(number)),
        *FILL,
        "old.npy",
        "--force",
    ]
    assert subprocess.run(command, capture_output=True).returncode in (-number, 130)
    assert Path("old.npy").read_bytes() == b"old"
    assert number == signal.SIGKILL or sorted(os.listdir()) == ["in.npy", "old.npy"]  # noqa: PTH208


def test_a_full_disk_leaves_the_old_file():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    command = [sys.executable, "-B", "-m", "inpaint_core", *FILL, "old.npy", "--force"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
    assert done.returncode == 1 and "cannot write old.npy" in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert Path("old.npy").read_bytes() == b"old" and len(list(Path().iterdir())) == 2
