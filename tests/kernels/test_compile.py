import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import choosery

PROBE = """
from choosery.kernels.compile import kernel
from choosery.kernels.inner import answer

@kernel
def outer():
    return answer()
"""
INNER = "from choosery.kernels.compile import inlined\n\n@inlined\ndef answer():\n    return {}\n"
ASK = "from choosery.kernels.probe import outer; print(outer(), sum(outer.stats.cache_hits.values()))"


def test_the_cache_follows_helpers_in_other_files_and_may_be_unwritable(tmp_path):
    package = shutil.copytree(Path(choosery.__file__).parent, tmp_path / "choosery")
    (package / "kernels" / "probe.py").write_text(PROBE)

    def ask(answer, cache):
        (package / "kernels" / "inner.py").write_text(INNER.format(answer))
        environment = os.environ | {"CHOOSERY_CACHE": str(cache)}
        asked = [sys.executable, "-B", "-c", ASK]
        return subprocess.check_output(asked, cwd=tmp_path, env=environment, text=True).split()

    assert ask(1, tmp_path / "cache") == ["1", "0"]
    assert ask(1, tmp_path / "cache") == ["1", "1"]
    assert ask(2, tmp_path / "cache") == ["2", "0"]
    assert ask(3, package / "errors.py" / "not a folder") == ["3", "0"]


DOUBLING = """
from choosery.kernels.compile import kernel

def double(x):
    return 2 * x

def ask():
    # As a new process would: the results, and how many came from the cache.
    fresh = kernel(double)
    return fresh(3), fresh(0.25), sum(fresh.stats.cache_hits.values())
"""


@pytest.fixture
def ask(tmp_path, monkeypatch):
    monkeypatch.setenv("CHOOSERY_CACHE", str(tmp_path / "cache"))
    (tmp_path / "doubling.py").write_text(DOUBLING)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("doubling").ask
    del sys.modules["doubling"]


def test_a_damaged_cache_file_is_compiled_and_kept_again(ask, tmp_path):
    assert ask() == (6, 0.5, 0)
    one, other = tmp_path.glob("cache/**/*.nbc")
    whole, middle = one.read_bytes(), one.stat().st_size // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for damaged in b"", bytes(4), bytes(len(whole)), whole[:middle], flipped, other.read_bytes():
        one.write_bytes(damaged)
        assert ask() == (6, 0.5, 1)
        assert ask() == (6, 0.5, 2)


def test_kernels_run_when_the_disk_is_full(ask, full_disk):
    with full_disk(100):
        assert ask() == (6, 0.5, 0)
    assert ask() == (6, 0.5, 0)


@pytest.mark.skipif(os.name != "posix", reason="other systems cannot replace a process")
def test_a_command_that_compiled_starts_afresh_once(ask, tmp_path):
    code = (
        "import os, doubling; from choosery.cli import restart; restart.permit_restart(); "
        "print(os.getpid(), doubling.ask()[2], flush=True); restart.restart_if_compiled(lambda: None)"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        assert list(map(int, process.stdout.read().split())) == [process.pid, 0, process.pid, 2]
