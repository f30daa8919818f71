import os
import subprocess
import sys

import numpy as np
import pytest

from choosery import InputError
from choosery.runtime.seeds import sobol_normals, stream
from choosery.runtime.writing import check_writable, replacing


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    target = tmp_path / "design.csv"
    target.write_text("earlier")

    def interrupted():
        with replacing(target) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_an_output_may_not_be_an_input_or_a_folder(tmp_path):
    with pytest.raises(InputError, match="another name"):
        check_writable(tmp_path / "a.csv", tmp_path / "b" / ".." / "a.csv")
    with pytest.raises(InputError, match="folder"):
        check_writable(tmp_path)


def test_streams_repeat_and_differ_by_key():
    draws = [
        stream(*key).random() for key in [(1, "a", 2), (1, "a", 2), (1, "a", 3), (1, "b", 2), (2, "a", 2)]
    ]
    assert draws[0] == draws[1]
    assert len(set(draws)) == 4


def test_sobol_normals_have_unit_covariance():
    np.testing.assert_allclose(np.cov(sobol_normals(1024, 5, stream(0)).T), np.eye(5), atol=0.02)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_a_private_file_stays_private_when_it_is_written_again(tmp_path):
    (tmp_path / "people.csv").touch(0o600)
    with replacing(tmp_path / "people.csv") as draft:
        draft.write_text("person")
    assert (tmp_path / "people.csv").stat().st_mode & 0o777 == 0o600


def test_later_writes_clear_away_what_kills_left(tmp_path):
    def killed_while_writing(name):
        before = set(tmp_path.iterdir())
        code = f"with replacing({name!r}) as draft: draft.write_text('half'); os._exit(9)"
        imports = "import os; from choosery.runtime.writing import replacing"
        assert subprocess.call([sys.executable, "-c", f"{imports}\n{code}"], cwd=tmp_path) == 9
        return (set(tmp_path.iterdir()) - before).pop()

    _, old, recent = map(killed_while_writing, ["a.csv", "b.csv", "c.csv"])
    (users := tmp_path / ".0123456789ab").mkdir()
    for folder in old, users:
        os.utime(folder, (0, 0))
    with replacing(tmp_path / "a.csv") as draft:
        draft.write_text("whole")
    # The recent one could belong to a command that is still at work.
    assert set(tmp_path.iterdir()) == {tmp_path / "a.csv", recent, users}


def test_of_two_writes_at_once_the_later_stands(tmp_path):
    with replacing(tmp_path / "a.csv") as first:
        first.write_text("first")
        with replacing(tmp_path / "a.csv") as second:
            second.write_text("second")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["second"]
