import sys

from benchmarks.command_cases import uncovered
from benchmarks.compiling import Spy
from benchmarks.harness import program

WASTEFUL = """
import numba

@numba.njit
def helper(x): return x

@numba.njit
def needed(x): return helper(x)

@numba.njit
def twice(x): return x

@numba.njit("void()")
def eager(): pass

@numba.njit
def warmed(): pass

def warm_up(): warmed(), needed(1)

warm_up(), needed(1), twice(1), twice(1.0)
"""


def test_every_command_has_a_benchmark():
    assert not uncovered()


def test_the_spy_finds_needless_compiling(tmp_path):
    spy = Spy(tmp_path / "log")
    program(sys.executable, "-c", WASTEFUL, **spy.environment)
    assert spy.compiled == {f"__main__.{name}" for name in ("needed", "twice", "eager", "warmed")}
    assert spy.unused == {"__main__.eager", "__main__.warmed"}
    assert spy.repeated == {"__main__.twice"}
