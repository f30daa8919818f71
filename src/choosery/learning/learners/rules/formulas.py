"""Stand-ins for NumPy arrays that record what is done to them, so that a rule becomes a list of formulas."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from choosery.errors import InputError, listed

Node = tuple[Any, ...]
"""An operation and its operands' places in a list of nodes; or a kind of leaf, and its name or number."""
LEAVES = "constant", "trait", "memory", "trial"
_serials = count()


class Formula(NDArrayOperatorsMixin):
    """A number, or one for each option. Truth is 1 and falsehood 0."""

    def __init__(self, operation: str, *operands: Any) -> None:
        self.operation, self.serial = operation, next(_serials)
        self.operands = operands if operation in LEAVES else tuple(map(as_formula, operands))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **_: Any) -> "Formula":
        # An operator such as += passes its target as ``out``. It gets a new formula, like a Python number.
        return _call(ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}", operands)

    def __array_function__(self, function: Any, _: Any, operands: Any, options: Any) -> "Formula":
        if options:
            raise InputError(f"np.{function.__name__} takes no {listed(options)} here. Leave that out.")
        return _call(function.__name__, operands)

    def __bool__(self) -> NoReturn:
        raise InputError(
            "if, and, or, max and min cannot test a trait or a trial. Use np.where or np.maximum."
        )

    def __float__(self) -> NoReturn:
        raise InputError("the math module cannot take a trait or a trial. Use NumPy's function of that name.")

    def __getitem__(self, _: Any) -> NoReturn:
        raise InputError("options cannot be indexed. Multiply by trial.chosen, or by (trial.option == 0).")

    def sum(self) -> "Formula":
        """Over the options, as are `mean`, `max` and `min`."""
        return Formula("sum", self)

    def mean(self) -> "Formula":
        return self.sum() / as_formula(1).sum()

    def max(self) -> "Formula":
        return Formula("max", self)

    def min(self) -> "Formula":
        return -(-self).max()


def as_formula(value: Any) -> Formula:
    if isinstance(value, Formula):
        return value
    if not isinstance(value, Real | np.bool_):
        raise InputError(
            f"a rule works with numbers, traits, memory and the trial, not {type(value).__name__}."
        )
    return Formula("constant", float(value))


def operated(operation: str, *operands: Any) -> Formula:
    """The formula, without work that changes nothing."""
    formulas = [as_formula(each) for each in operands]
    numbers = [each.operands[0] if each.operation == "constant" else None for each in formulas]
    if operation == "where" and numbers[0] is not None:
        return formulas[1 if numbers[0] else 2]
    if None not in numbers:
        with np.errstate(all="ignore"):
            return as_formula(getattr(np, operation)(*numbers))
    neutral = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1}
    if operation in neutral and numbers[1] == neutral[operation]:
        return formulas[0]
    if operation in ("add", "multiply") and numbers[0] == neutral[operation]:
        return formulas[1]
    return Formula(operation, *formulas)


def _power(base: Any, exponent: Any) -> Any:
    # A whole power is a product, which a negative base allows too.
    if isinstance(exponent, Real) and float(exponent).is_integer() and exponent != 0:
        if (whole := int(float(exponent))) < 0:
            return 1 / _power(base, -whole)
        return base if whole == 1 else _power(base * base, whole // 2) * (base if whole % 2 else 1)
    if not isinstance(base, Formula) and base > 0:
        return np.exp(exponent * np.log(base))
    return np.where(as_formula(exponent) == 0, 1.0, np.exp(exponent * np.log(as_formula(base))))


_BASIC = (
    "add", "subtract", "multiply", "divide", "maximum", "minimum", "absolute", "exp", "log", "sqrt", "equal",
    "less", "where",
)  # fmt: skip
_DERIVED: dict[str, Callable[..., Any]] = {
    "negative": lambda x: 0 - x,
    "positive": lambda x: x,
    "power": _power,
    "square": lambda x: x * x,
    "greater": lambda x, y: operated("less", y, x),
    "less_equal": lambda x, y: 1 - (x > y),
    "greater_equal": lambda x, y: 1 - (x < y),
    "not_equal": lambda x, y: 1 - (x == y),
    "bitwise_and": lambda x, y: x * y,
    "bitwise_or": np.maximum,
    "invert": lambda x: 1 - x,
    "sign": lambda x: (x > 0) - (x < 0),
    "tanh": lambda x: 1 - 2 / (1 + np.exp(2 * x)),
    "expit": lambda x: 1 / (1 + np.exp(-x)),
    "log1p": lambda x: np.log(1 + x),
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "sum": Formula.sum,
    "mean": Formula.mean,
    "max": Formula.max,
    "min": Formula.min,
}


def _call(name: str, operands: Sequence[Any]) -> Formula:
    if name in _BASIC:
        return operated(name, *operands)
    if name not in _DERIVED:
        raise InputError(
            f"np.{name} cannot be used in a rule. Write it with arithmetic, comparisons and np.where, exp, "
            "log, sqrt, abs, sign, tanh, clip, maximum, minimum, sum, mean, max or min."
        )
    return as_formula(_DERIVED[name](*operands))


def flattened(results: Iterable[Formula]) -> tuple[list[Node], list[int]]:
    """The distinct nodes that the results need, each after its operands, and the results' places."""
    results = list(results)
    needed, pending = {}, list(results)
    while pending:
        if (formula := pending.pop()).serial not in needed:
            needed[formula.serial] = formula
            pending += () if formula.operation in LEAVES else formula.operands
    places: dict[Node, int] = {}
    place_of: dict[int, int] = {}
    # A constant that an operation made from a number is younger than that operation.
    for formula in sorted(needed.values(), key=lambda each: (each.operation not in LEAVES, each.serial)):
        leaf = formula.operation in LEAVES
        operands = formula.operands if leaf else (place_of[each.serial] for each in formula.operands)
        place_of[formula.serial] = places.setdefault((formula.operation, *operands), len(places))
    return list(places), [place_of[result.serial] for result in results]
