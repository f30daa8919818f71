import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from choosery.core.expressions import Expression, Named
from choosery.errors import InputError, LimitError

NAN = np.nan
VARIABLES = {
    "x": np.array([1.0, 2.0, NAN]),
    "1.price": np.array([10.0, 20.0, 30.0]),
    "travel time": np.array([3.0, 2.0, 1.0]),
    "seat": Named(np.array([0.0, 2.0, 1.0]), ("basic", "wide", "sleeper")),
    "status": Named(np.array([0.0, 1.0, NAN]), ("done", "test"), complete=False),
}


def value(text):
    return Expression.parse(text, "here").evaluate(VARIABLES.__getitem__)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.price / 10 + `travel time` ^ 2", [10, 6, 4]),
        ("x = 1 OR 1.price > 25", [1, 0, 1]),
        ("x == 1 & 1.price > 25", [0, 0, NAN]),
        ("if x == 2 then 1.price < 15", [1, 0, NAN]),
        ("5 < 1.price <= 20", [1, 1, 0]),
        ("x not in [2, 3]", [1, 0, NAN]),
        ("0 if missing(x) else max(x, 1.5)", [1.5, 2, 0]),
        ("seat >= 'wide'", [0, 1, 1]),
        ('seat in ["basic", "wide"]', [1, 0, 1]),
        ("status != 'test' and status != 'absent'", [1, 0, NAN]),
        ("0.1 + 0.2 == 0.3", 1),
        ("9 ** 9 ** 9 ** 9", np.inf),
    ],
)
def test_values(text, expected):
    np.testing.assert_array_equal(value(text), expected)


def test_a_condition_can_give_names():
    result = value("'cheap' if 1.price < 15 else 'dear'")
    assert [result.levels[int(n)] for n in result.positions] == ["cheap", "dear", "dear"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("seat == 'Wied'", 'Did you mean "wide"'),
        ("seat + 1", "not numbers"),
        ("status < 'test'", "no order"),
        ("x == 'one'", "mixes numbers and names"),
        ("open('study.toml')", 'unknown function "open"'),
        ("(x).real", "cannot read|only arithmetic"),
        ("x[0]", "only arithmetic"),
        ("[x for x in x]", "cannot read"),
        ("lambda: 1", "cannot read"),
        ("x > 1 # or not", "cannot read"),
        ("min(x)", "two or more"),
        ("", "cannot read"),
    ],
)
def test_refusals(text, said):
    with pytest.raises(InputError, match=said):
        value(text)


@pytest.mark.parametrize("text", ["x + " * 2000 + "x", "-" * 150 + "x"])
def test_limits(text):
    with pytest.raises(LimitError):
        value(text)


FORMULAS = st.recursive(
    st.sampled_from(["a", "b", "2", "0"]),
    lambda inner: st.builds(
        "({} {} {})".format, inner, st.sampled_from(["+", "-", "*", "<", ">=", "=="]), inner
    ),
    max_leaves=8,
)


@given(FORMULAS, st.integers(-3, 3), st.integers(-3, 3))
def test_it_agrees_with_python(text, a, b):
    variables = {"a": a, "b": b}
    assert Expression.parse(text, "here").evaluate(lambda n: np.array(variables[n], float)) == eval(
        text, variables
    )


@given(st.text("x1.()[]'`,=<-* ifnota", max_size=12))
def test_any_text_is_worked_out_or_refused(text):
    try:
        result = Expression.parse(text, "here").holds(lambda name: VARIABLES["x"])
    except InputError:
        return
    assert result.dtype == bool
