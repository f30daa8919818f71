import numpy as np
import pandas as pd
import pytest

from choosery import Study

SEATS = ["basic", "wide", "sleeper"]


@pytest.fixture(scope="session")
def flights():
    """Two unlabelled flights and an opt-out."""
    return Study.from_dict(
        {
            "attributes": {"price": {"levels": [9.5, 20, 1200]}, "seat": {"levels": SEATS}},
            "alternatives": {"none": {"opt_out": True}},
            "design": {"alternatives": 2},
        }
    )


@pytest.fixture
def design():
    """Two versions of two tasks, and a hold-out task."""
    rows = [
        (0, 1, 1, 20, "wide"),
        (0, 1, 2, 1200, "sleeper"),
        (1, 1, 1, 9.5, "basic"),
        (1, 1, 2, 20, "wide"),
        (1, 2, 1, 1200, "sleeper"),
        (1, 2, 2, 20, "basic"),
        (2, 1, 1, 20, "sleeper"),
        (2, 1, 2, 9.5, "wide"),
        (2, 2, 1, 9.5, "basic"),
        (2, 2, 2, 1200, "wide"),
    ]
    return pd.DataFrame(rows, columns=["version", "task", "alternative", "price", "seat"])


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return saved


@pytest.fixture(scope="session")
def assert_same():
    def assert_same(a, b):
        assert (a.people, a.tasks.labels) == (b.people, b.tasks.labels)
        for name in "chosen", "person", "weight":
            np.testing.assert_array_equal(getattr(a, name), getattr(b, name))
        for name in "values", "available", "label":
            np.testing.assert_array_equal(getattr(a.tasks, name), getattr(b.tasks, name))
        np.testing.assert_array_equal(a.tasks.context["task"], b.tasks.context["task"])

    return assert_same
