import os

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
