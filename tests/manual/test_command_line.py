import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from choosery.cli import COMMANDS

HEAVY = "{'numba', 'numpy', 'pandas', 'pydantic', 'matplotlib'}"


def test_no_command_loads_the_heavy_libraries_before_it_runs():
    imports = "; ".join(f"import choosery.cli.{name}" for name in COMMANDS)
    code = f"import sys; {imports}; print(sorted({HEAVY} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["desing"], "design"),
        (["fit"], "STUDY"),
        (["design", "absent.toml"], "absent.toml"),
        (["design", "study.toml", "--seed", "one"], "one"),
        (["design", "study.toml", "--seed", "-1"], "seed"),
        (["design", "study.toml", "--threads", "0"], "threads"),
        (["fit", "study.toml", "absent.csv"], "absent.csv"),
        (["fit", "study.toml", "study.toml"], "study.toml"),
        (["fit", "study.toml", "absent.csv", "--individuals", "people.ods"], "not written as .ods"),
        (["simulate", "study.toml", "--people", 5, "--out", "a.csv", "--truth", "a.csv"], "also uses"),
        (["report", "study.toml", "--out", "report.html"], "study.toml"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(arguments, named, run):
    run("init")
    refused = run(*arguments)
    assert (refused.status, refused.out) == (2, "")
    assert named in refused.err
    assert len(refused.err.strip().splitlines()) == 1


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_ctrl_c_while_compiling_stops_cleanly(run, tmp_path):
    run("init")
    Path("design.csv").write_text("earlier")
    command = [sys.executable, "-m", "choosery", "design", "study.toml", "--out", "design.csv"]
    environment = os.environ | {"CHOOSERY_CACHE": str(tmp_path / "kernels")}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(tmp_path.glob("kernels/**/*.nbc")):
            time.sleep(0.05)
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read().splitlines()[-1], process.wait()) == ("Stopped.", 130)
    assert Path("design.csv").read_text() == "earlier"


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX pipes")
def test_a_reader_that_has_seen_enough_causes_no_traceback(tmp_path):
    command = [sys.executable, "-m", "choosery", "init", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_ctrl_c_inside_generated_code_still_exits_with_130(tmp_path):
    (tmp_path / "work.py").write_text(
        "import signal\n"
        "from choosery.cli.interrupts import stopping_on_ctrl_c\n"
        "with stopping_on_ctrl_c():\n"
        "    exec('signal.raise_signal(signal.SIGINT)')\n"
    )
    done = subprocess.run([sys.executable, "-m", "work"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stderr, done.returncode) == ("Stopped.\n", 130)
