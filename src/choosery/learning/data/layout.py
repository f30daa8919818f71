"""Which columns of a table of trials hold what: as the mapping says, or else by their usual names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from choosery.errors import InputError, did_you_mean, listed
from choosery.io.tables.cells import folded, printable
from choosery.io.tables.columns import reads_as_name, with_rule
from choosery.io.tables.reading import Table
from choosery.learning.data.mapping import ROW_ORDER, TrialsMapping

# Without spaces, dots and underscores, which differ from lab to lab.
_SYNONYMS = {
    "person": r"(subject|subj|sub|participant|person)(id|nr|no|num|number)?",
    "trial": r"trials?(nr|no|num|number)?",
    "block": r"block(id|nr|no|num|number)?",
    "payoff": r"reward|outcome",
    "forgone": r"(payoff|reward|outcome)?fore?gone(payoff|reward|outcome)?",
    "win": r"wins?|gains?",
    "loss": r"loss(es)?",
}
_OF_OPTION = re.compile(r"(payoff|available)[\s_]+(.+)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Layout:
    """Names of columns. One that an expression makes is called as the expression is written."""

    person: tuple[str, ...]
    problem: tuple[str, ...]
    trial: str | None
    """None for the order of the rows."""
    choice: str
    group: tuple[str, ...]
    payoff: tuple[str, ...]
    """Of the chosen option: one column, or a win and a loss. Empty if each option has its own."""
    forgone: str | None
    payoffs: dict[str, str]
    available: dict[str, str]
    made: tuple[str, ...]
    """By the mapping's expressions."""

    @property
    def told(self) -> list[str]:
        """What was not read under its own name."""
        roles = {
            "person": " with ".join(self.person),
            "problem": " with ".join(self.problem),
            "trial": self.trial or "the order of the rows",
            "choice": self.choice,
            "payoff": "{} − |{}|".format(*self.payoff) if len(self.payoff) == 2 else "".join(self.payoff),
            "forgone": self.forgone,
            "group": " with ".join(self.group),
        }
        return [f"{name} as {role}" for role, name in roles.items() if name and folded(name) != role]


def laid_out(table: Table, mapping: TrialsMapping) -> tuple[Table, Layout]:
    """The rows to read, with any columns that the mapping makes, and with keys that name each row."""
    if mapping.keep:
        table = _kept(table, mapping.keep)
    in_order = mapping.trial == ROW_ORDER and ROW_ORDER not in table
    own = len(table.columns)
    table = _with_rules(table, mapping.model_copy(update={"trial": None}) if in_order else mapping)
    person = mapping.person or (_usual(table, "person") or _needed(table, "person", "id"),)
    trial = None if in_order else mapping.trial or _needed(table, "trial")
    choice = mapping.choice or _needed(table, "choice")
    problem = _problem(table, mapping, person, trial)
    group = ("group",) if mapping.group is None and "group" in table else mapping.group or ()
    payoff, payoffs = _payoff_columns(table, mapping)
    forgone = _usual(table, "forgone") if payoff and mapping.forgone is None else mapping.forgone or None
    flags = _of_options(table, "available") if mapping.available is None else mapping.available
    available = flags if isinstance(flags, dict) else {}
    keys = *person, *problem, *filter(None, [trial])
    layout = Layout(
        person, problem, trial, choice, group, payoff, forgone, payoffs, available, table.columns[own:]
    )
    return replace(table, keys=tuple(dict.fromkeys(keys))), layout


def is_standard(name: str) -> bool:
    """Whether a column of this name would be read as part of a table that has one payoff column an option."""
    own = "person", "problem", "trial", "choice", "group", "explore_a"
    return folded(name) in own or bool(_OF_OPTION.fullmatch(name))


def _kept(table: Table, rule: str) -> Table:
    kept = with_rule(table, rule, rule, f"{table.source}, the mapping's keep").flags(rule, False)
    if not kept.any():
        raise InputError(f'{table.source}: keep = "{rule}" holds for no row. Correct it in the mapping.')
    return table.select(kept)


def _with_rules(table: Table, mapping: TrialsMapping) -> Table:
    for key in "person", "problem", "trial", "choice", "payoff", "forgone", "payoffs", "available", "group":
        given = getattr(mapping, key)
        if not given or (key == "available" and isinstance(given, str)):
            continue
        rules = given.values() if isinstance(given, dict) else [given] if isinstance(given, str) else given
        for rule in rules:
            if rule in table or reads_as_name(rule):
                table.find(rule)
            else:
                table = with_rule(table, rule, rule, f"{table.source}, the mapping's {key}")
    return table


def _alike(table: Table, role: str) -> list[str]:
    pattern = _SYNONYMS.get(role, role)
    return [name for name in table.columns if re.fullmatch(pattern, re.sub(r"[_.\-]", "", folded(name)))]


def _usual(table: Table, role: str, key: str = "") -> str | None:
    """The column with the role's own name, or else the only one with a usual name for it."""
    if role in table:
        return role
    found = _alike(table, role)
    if len(found) > 1:
        raise _undecided(table, key or role, found)
    return found[0] if found else None


def _undecided(table: Table, key: str, rules: Sequence[str]) -> InputError:
    return InputError(
        f"{table.source}: the {key} could be {' or '.join(rules)}. Say which in a mapping, as in "
        f'{key} = "{rules[0]}".'
    )


def _needed(table: Table, role: str, last_resort: str = "") -> str:
    if found := _usual(table, role) or (last_resort in table and last_resort):
        return found
    in_order = f' If the rows are in the order of play, write trial = "{ROW_ORDER}" there.' * (
        role == "trial"
    )
    raise _absent(table, role, in_order)


def _absent(table: Table, role: str, more: str) -> InputError:
    return InputError(
        f'{table.source}: there is no column "{role}". Add it, or name one of '
        f'{listed(map(printable, table.columns))} in a mapping, as in {role} = "...".'
        f"{did_you_mean(role, table.columns)}{more}"
    )


def _problem(
    table: Table, mapping: TrialsMapping, person: tuple[str, ...], trial: str | None
) -> tuple[str, ...]:
    if mapping.problem is not None:
        return mapping.problem or ()
    if "problem" in table:
        return ("problem",)
    if not (block := _usual(table, "block", "problem")):
        # Under a name such as this, problems would run together without a word.
        if like := [name for name in table.columns if folded(name).startswith("problem")]:
            raise _unsure_of_problem(table, like[0], 'there is no column "problem"')
        return ()
    keyed = replace(table, keys=(*person, block, *filter(None, [trial])))
    numbers = pd.Series(keyed.integers(trial) if trial else np.arange(len(table)))
    spans = numbers.groupby([keyed.codes(name)[0] for name in (*person, block)]).agg(["min", "max"])
    people = spans.groupby(level=list(range(len(person))))
    if people.ngroups == len(spans):
        return ()
    if trial and (people["min"].max() <= people["max"].min()).all():
        return (block,)
    raise _unsure_of_problem(table, block, f"trial numbers do not restart with each {block}")


def _unsure_of_problem(table: Table, column: str, reason: str) -> InputError:
    return InputError(
        f"{table.source}: {reason}. Does learning start afresh with each {column}? If so, write "
        f'problem = "{column}" in a mapping; if each person played one problem, write problem = false.'
    )


def _of_options(table: Table, kind: str) -> dict[str, str]:
    """The columns such as payoff_left, by option."""
    found = (_OF_OPTION.fullmatch(name) for name in table.columns)
    return {match[2]: match[0] for match in found if match and match[1].lower() == kind}


def _payoff_columns(table: Table, mapping: TrialsMapping) -> tuple[tuple[str, ...], dict[str, str]]:
    """The columns of the chosen option's payoff, or else each option's own."""
    if mapping.payoff or mapping.payoffs:
        return (mapping.payoff,) if mapping.payoff else (), mapping.payoffs or {}
    own = {} if mapping.forgone else _of_options(table, "payoff")
    if len(own) > 1:
        return (), own
    if "payoff" in table:
        return ("payoff",), {}
    singles, wins, losses = (_alike(table, role) for role in ("payoff", "win", "loss"))
    # Beside a loss, a reward may be the net payoff or only what was won.
    readings = [(name,) for name in singles] + [(win, loss) for win in wins or singles for loss in losses]
    if len(readings) > 1:
        rules = [each[0] if len(each) == 1 else "{} - abs({})".format(*each) for each in readings]
        raise _undecided(table, "payoff", rules)
    if readings:
        return readings[0], {}
    if own:
        return (), own
    raise _absent(table, "payoff", " Or give each option a column, such as payoff_a and payoff_b.")
