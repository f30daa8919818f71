"""The terms that a study writes as formulas, and error components, which are formulas of the label."""

import ast

from choosery.core.experiment import RESERVED, Experiment
from choosery.core.expressions import Expression
from choosery.core.settings.model import ModelSettings
from choosery.core.terms import Term
from choosery.errors import InputError

LABEL = "alternative"
"""The variable that holds an alternative's name."""


def formula_terms(experiment: Experiment, settings: ModelSettings) -> tuple[Term, ...]:
    """Those of ``[model.terms]``, then the error components."""
    place = f"{experiment.source}, model"
    formulas = {
        name: Expression.parse(text, f"{place}.terms.{name}") for name, text in settings.terms.items()
    }
    read = {name for formula in formulas.values() for name in formula.variables}
    for name in settings.parameters:
        if name in experiment.names or name == LABEL:
            raise InputError(f"{place}.parameters.{name}: an attribute has this name. Rename one of them.")
        if name not in read:
            raise InputError(f"{place}.parameters.{name}: no term uses it. Add it to one, or remove it.")
    for name, formula in formulas.items():
        if reserved := [each for each in formula.variables if each.casefold() in RESERVED and each != LABEL]:
            raise InputError(
                f'{place}.terms.{name}: tables use the name "{reserved[0]}" for something else. Copy that '
                "column under another name in [data.columns], and use the copy."
            )
    for name, labels in settings.error_components.items():
        if name in formulas or not labels:
            raise InputError(f"{place}.error_components.{name}: give it a name of its own, and alternatives.")
        tree = ast.Compare(ast.Name("v0"), [ast.In()], [ast.List([ast.Constant(each) for each in labels])])
        formulas[name] = Expression(name, f"{place}.error_components.{name}", tree, (LABEL,))
    terms = [
        Term(name, name, formula=each, named=each.texts_beside(LABEL)) for name, each in formulas.items()
    ]
    for term in terms:
        for label in term.named:
            experiment.check_label(label, formulas[term.name].place)
    return tuple(terms)
