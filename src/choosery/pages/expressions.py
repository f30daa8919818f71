"""Expressions as nested lists, which ``expressions.js`` works out in a page."""

import ast
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from choosery.core.expressions import Expression


def as_lists(expression: Expression, variables: Mapping[str, Any]) -> list[Any]:
    """Each node is its operation's name and its operands. ``variables`` has the page's names for them."""

    def listed(node: Any) -> list[Any]:
        match node:
            case ast.Name():
                return ["Name", variables[expression.variable(node)]]
            case ast.Constant(value):
                return ["Constant", value]
            case ast.Call(ast.Name(function), operands):
                return [function, *map(listed, operands)]
            case ast.Compare(left, [ast.In() | ast.NotIn() as op], [ast.List(each) | ast.Tuple(each)]):
                found = ["Or", *(["Eq", listed(left), listed(other)] for other in each)]
                return found if isinstance(op, ast.In) else ["Not", found]
            case ast.Compare(left, ops, others):
                pairs = zip(ops, pairwise(map(listed, (left, *others))), strict=True)
                return ["And", *([type(op).__name__, *pair] for op, pair in pairs)]
        children = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
        return [type(getattr(node, "op", node)).__name__, *map(listed, children)]

    return listed(expression.tree)
