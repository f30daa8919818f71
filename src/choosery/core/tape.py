"""Compile formulas in shape parameters to the tape that kernels differentiate."""

import ast
from collections.abc import Mapping
from functools import reduce

import numpy as np

from choosery.core.expressions import Expression, Lookup
from choosery.errors import InputError
from choosery.kernels import tape
from choosery.kernels.tape import Tape

_BINARY = {ast.Add: tape.ADD, ast.Sub: tape.SUBTRACT, ast.Mult: tape.MULTIPLY, ast.Div: tape.DIVIDE}
_FUNCTIONS = {"log": tape.LOG, "exp": tape.EXP, "boxcox": tape.BOX_COX}
# Whole powers up to this are multiplied out, so that their base may be negative.
_MOST_MULTIPLIED = 8


class TapeWriter:
    """Each method adds operations, and returns the position of its result."""

    def __init__(self, shape: tuple[int, int]) -> None:
        """``shape`` is [task, slot]."""
        self._shape = shape
        self._operations: list[tuple[int, int, int]] = []
        self._constants: list[float] = []
        self._leaves: list[np.ndarray] = []

    @property
    def tape(self) -> Tape:
        return Tape(np.array(self._operations, np.int64).reshape(-1, 3), np.array(self._constants, float))

    @property
    def leaves(self) -> np.ndarray:
        """[task, slot, leaf]."""
        return np.stack(self._leaves, axis=-1) if self._leaves else np.empty((*self._shape, 0))

    def apply(self, kind: int, first: int, second: int | None = None) -> int:
        self._operations.append((kind, first, first if second is None else second))
        return len(self._operations) - 1

    def data(self, values: np.ndarray | float) -> int:
        if np.ndim(values):
            self._leaves.append(np.broadcast_to(values, self._shape).astype(float))
            return self.apply(tape.LEAF, len(self._leaves) - 1)
        self._constants.append(float(values))
        return self.apply(tape.CONSTANT, len(self._constants) - 1)

    def affine(self, operand: int, intercept: float, slope: float) -> int:
        scaled = operand if slope == 1 else self.apply(tape.MULTIPLY, operand, self.data(slope))
        return self.apply(tape.ADD, scaled, self.data(intercept)) if intercept else scaled

    def formula(self, expression: Expression, lookup: Lookup, parameters: Mapping[str, int]) -> int:
        """``parameters`` has each one's position on the tape, and ``lookup`` gives the other variables."""

        def is_data(node: ast.expr) -> bool:
            return parameters.keys().isdisjoint(expression.part(node).variables)

        def negated(operand: int) -> int:
            return self.affine(operand, 0.0, -1.0)

        def written(node: ast.expr) -> int:
            if is_data(node):
                return self.data(expression.part(node).numbers(lookup))
            match node:
                case ast.Name():
                    return parameters[expression.variable(node)]
                case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                    return negated(written(operand)) if isinstance(sign, ast.USub) else written(operand)
                case ast.BinOp(left, op, right) if type(op) in _BINARY:
                    return self.apply(_BINARY[type(op)], written(left), written(right))
                case ast.BinOp(left, ast.Pow(), right):
                    power = expression.part(right).numbers(lookup) if is_data(right) else np.array(np.nan)
                    if np.ndim(power) or power % 1 or not 0 < abs(power) <= _MOST_MULTIPLIED:
                        return self.apply(tape.POWER, written(left), written(right))
                    product = reduce(self.multiplied, [written(left)] * int(abs(power)))
                    return product if power > 0 else self.apply(tape.DIVIDE, self.data(1.0), product)
                case ast.IfExp(test, body, orelse) if is_data(test):
                    holds = expression.part(test).numbers(lookup) != 0
                    sides = ((holds, body), (~holds, orelse))
                    return self.apply(tape.ADD, *(self.gated(on, written(side)) for on, side in sides))
                case ast.Call(ast.Name(name), operands) if name in _FUNCTIONS:
                    return self.apply(_FUNCTIONS[name], *map(written, operands))
                case ast.Call(ast.Name("sqrt"), [operand]):
                    return self.apply(tape.POWER, written(operand), self.data(0.5))
                case ast.Call(ast.Name("abs"), [operand]):
                    return self.apply(tape.MAX, inner := written(operand), negated(inner))
                case ast.Call(ast.Name("max"), operands):
                    return reduce(self._larger, map(written, operands))
                case ast.Call(ast.Name("min"), operands):
                    return negated(reduce(self._larger, map(negated, map(written, operands))))
            raise InputError(
                f'{expression.place}: in "{expression.text[:200]}", a parameter is compared or rounded, so '
                "the term has no slope in it. Use min, max or a smooth function, or give the parameter one "
                "value."
            )

        return written(expression.tree)

    def multiplied(self, first: int, second: int) -> int:
        return self.apply(tape.MULTIPLY, first, second)

    def gated(self, where: np.ndarray, operand: int) -> int:
        """The operand where this is true, and elsewhere 0, even if the operand is no number there."""
        return self.apply(tape.GATE, self.data(where), operand)

    def _larger(self, first: int, second: int) -> int:
        return self.apply(tape.MAX, first, second)
