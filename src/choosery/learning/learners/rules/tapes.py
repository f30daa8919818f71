"""A rule's formulas, spelled out for each option and given registers."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from choosery.kernels.learning.steps import OPERATIONS, StepTape
from choosery.learning.learners.rules.formulas import LEAVES, Formula, Node, as_formula, flattened, operated
from choosery.learning.learners.rules.tracing import Traced

Spelled = list[Formula]
"""One formula for all options, or one for each."""
_ACROSS = {"sum": "add", "max": "maximum"}


def spelled_out(
    rule: Traced,
    options: int,
    trial: Mapping[str, Spelled],
    traits: Sequence[Mapping[str, Any]],
) -> tuple[Spelled, dict[Any, Formula]]:
    """Each option's utility, and the new value of each place in memory.

    The memory learns with the first set of ``traits``. Utilities take the last, which is the next trial's.
    """
    widths = dict.fromkeys(rule.memory, 1)
    while True:
        memory = {
            name: [Formula("memory", (name, n)) for n in range(width)] for name, width in widths.items()
        }
        leaves = {"trial": trial, "memory": memory}
        values = _evaluated(rule.nodes, options, leaves, traits[0], {})
        # A memory has a place for each option only if something that is put in it does.
        found = {name: len(values[node]) for name, node in rule.memory.items()}
        if found == widths:
            break
        widths = found
    learnt = {node: values[node] for node in rule.memory.values()}
    utilities = _evaluated(rule.nodes, options, leaves, traits[-1], learnt)[rule.utility]
    kept = {(name, n): each for name, node in rule.memory.items() for n, each in enumerate(values[node])}
    return _for_each(utilities, options), kept


def _evaluated(
    nodes: Sequence[Node],
    options: int,
    leaves: Mapping[str, Mapping[str, Spelled]],
    traits: Mapping[str, Any],
    known: Mapping[int, Spelled],
) -> list[Spelled]:
    values: list[Spelled] = []
    for place, (kind, *operands) in enumerate(nodes):
        if place in known:
            value = known[place]
        elif kind in ("constant", "trait"):
            value = [as_formula(traits[operands[0]] if kind == "trait" else operands[0])]
        elif kind in leaves:
            value = leaves[kind][operands[0]]
        elif kind in _ACROSS:
            value = [across(_ACROSS[kind], _for_each(values[operands[0]], options))]
        else:
            width = max(len(values[each]) for each in operands)
            rows = zip(*(_for_each(values[each], width) for each in operands), strict=True)
            value = [_recalled(*row) if kind == "recall" else operated(kind, *row) for row in rows]
        values.append(value)
    return values


def across(operation: str, formulas: Sequence[Formula]) -> Formula:
    return reduce(lambda a, b: operated(operation, a, b), formulas)


def _for_each(value: Spelled, options: int) -> Spelled:
    return value * (options // len(value))


def _recalled(value: Formula, decay: Formula) -> Formula:
    return Formula("recall", value, Formula("weigh", decay))


def tape_of(result: Formula, kept: Mapping[Any, Formula], traits: int) -> tuple[StepTape, list[Any]]:
    """The tape that gives ``result`` and keeps the memory, and the names of the inputs that it reads.

    A leaf of the kind "trait" holds the position of a latent, below ``traits``.
    """
    # Memories are overwritten in turn, so one that takes another's old value needs a copy of it.
    fresh = [
        Formula("keep", each) if each.operation == "memory" else each for each in (result, *kept.values())
    ]
    nodes, (last, *new) = flattened(fresh)
    inputs = [node[1] for node in nodes if node[0] == "trial"]
    constants = [node[1] for node in nodes if node[0] == "constant"]
    fixed = [
        *(("trial", name) for name in inputs),
        *(("trait", n) for n in range(traits)),
        *(("memory", name) for name in kept),
        *(("constant", number) for number in constants),
    ]
    homes = {leaf: register for register, leaf in enumerate(fixed)}
    by_step = _changes_by_step(nodes)
    work = _fused(nodes, by_step, {last, *new})
    registers, count, series = _allotted(nodes, work, by_step, homes, {last, *new})

    def encoded(stage: Callable[[int], bool]) -> list[list[int]]:
        rows = []
        for place, (kind, *operands) in work.items():
            if stage(place):
                places = [registers[each] for each in operands] + (
                    [series[place]] if kind == "recall" else []
                )
                rows.append([OPERATIONS.index(kind), registers[place], *places, 0, 0][:5])
        return rows

    keeping = [
        [OPERATIONS.index("keep"), homes["memory", name], registers[node], 0, 0]
        for name, node in zip(kept, new, strict=True)
    ]
    stages = encoded(lambda place: not by_step[place]), encoded(by_step.__getitem__) + keeping
    of_traits, of_step = (np.array(rows, np.uint32).reshape(-1, 5) for rows in stages)
    tape = StepTape(
        of_traits, of_step, np.array(constants, float), len(kept), count, len(series), registers[last]
    )
    return tape, inputs


def _changes_by_step(nodes: Sequence[Node]) -> list[bool]:
    changes: list[bool] = []
    for kind, *operands in nodes:
        own = kind in ("trial", "memory", "recall")
        changes.append(own or (kind not in LEAVES and any(changes[each] for each in operands)))
    return changes


def _fused(nodes: Sequence[Node], by_step: Sequence[bool], results: set[int]) -> dict[int, Node]:
    """The operations by place, with each product that is only added made part of that addition."""
    work = {place: node for place, node in enumerate(nodes) if node[0] not in LEAVES}
    uses = Counter([*results, *(each for node in work.values() for each in node[1:])])
    for place, (kind, *operands) in list(work.items()):
        for product, other in (operands, operands[::-1]) if kind == "add" else ():
            if nodes[product][0] == "multiply" and uses[product] == 1 and by_step[product]:
                work[place] = ("multiply_add", *work.pop(product)[1:], other)
                break
    return work


def _allotted(
    nodes: Sequence[Node],
    work: Mapping[int, Node],
    by_step: Sequence[bool],
    homes: Mapping[Node, int],
    results: set[int],
) -> tuple[dict[int, int], int, dict[int, int]]:
    """Each node's register, their number, and each series' place. Reuse keeps them in the fastest cache."""
    registers = {
        place: homes[node] for place, node in enumerate(nodes) if place not in work and node in homes
    }
    last_use = {each: place for place, node in work.items() for each in node[1:]}
    series = {
        place: n for n, place in enumerate(p for p, node in work.items() if node[0] in ("weigh", "recall"))
    }
    count, free = len(homes), list[int]()
    for place, (kind, *operands) in work.items():
        if kind == "weigh":
            registers[place] = series[place]
        elif free and by_step[place]:
            registers[place] = free.pop()
        else:
            registers[place], count = count, count + 1
        spent = {each for each in operands if each in work and by_step[each] and last_use[each] == place}
        free += [registers[each] for each in spent - results]
    return registers, count, series
