import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")

COMMAND = """
import multiprocessing, time
from choosery.cli.interrupts import stopping_on_ctrl_c
from choosery.runtime.writing import replacing

def wait():
    print(flush=True)
    time.sleep(60)

def unwinds():
    wait()

def never_unwinds():
    multiprocessing.get_context("fork").Process(target=time.sleep, args=(60,)).start()
    try:
        wait()
    except KeyboardInterrupt:
        time.sleep(60)

def raises_another_error():
    try:
        wait()
    except KeyboardInterrupt:
        raise ImportError

def swallows_it_in_a_callback():
    type("Dropped", (), {"__del__": lambda _: wait()})()
    time.sleep(60)

with stopping_on_ctrl_c(), replacing("out.csv") as draft:
    draft.write_text("half")
"""


@pytest.mark.parametrize(
    "work", ["unwinds", "never_unwinds", "raises_another_error", "swallows_it_in_a_callback"]
)
def test_ctrl_c_ends_any_work_with_one_message_and_no_damage(work, tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", f"{COMMAND}    {work}()"], cwd=tmp_path, **pipes) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        # An orphan would keep the pipes open.
        assert (process.communicate(timeout=30)[1], process.returncode) == ("Stopped.\n", 130)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
