"""Arms and languages must change only what they may, and leave answers that the study can fit."""

import logging
import re
from itertools import combinations
from math import prod
from typing import Any

from choosery.core.policy import learns_prior
from choosery.core.settings.section import as_text
from choosery.core.settings.shorthands import LANGUAGE
from choosery.core.settings.survey import LANGUAGE_TAG
from choosery.core.study import Study
from choosery.errors import InputError, LimitError, did_you_mean, listed, unknown_name
from choosery.survey.questionnaire.items import study_items
from choosery.survey.questionnaire.study_keys import IN_A_LANGUAGE, IN_AN_ARM, WORDED, Key, leaves
from choosery.survey.questionnaire.variants import Variants, assigned

log = logging.getLogger(__name__)

MOST_CELLS, MOST_VARIANTS = 32, 128
_SAME_IN_ANY_LANGUAGE = {"images", "icons", "logo", "accent", "highlight"}


def check_variants(variants: Variants) -> None:
    study = variants.study
    if not assigned(study):
        return
    _check_names(variants)
    names = {
        "attributes": study.experiment.names,
        "alternatives": study.experiment.labels,
        "questions": [item.name for item in study_items(study)],
        "pages": list(study.settings.survey.pages),
        "languages": list(study.settings.languages),
    }
    for tag, tables in study.settings.languages.items():
        _check_keys(study, tables, IN_A_LANGUAGE, ("languages", tag), names)
    for factor, arms in study.settings.arms.items():
        for arm, tables in arms.items():
            _check_keys(study, tables, IN_AN_ARM, ("arms", factor, arm), names)
            if "bonus" in tables and not study.settings.bonus:
                raise InputError(
                    f"{study.source}, arms.{factor}.{arm}.bonus: an arm changes the study's bonus, and it "
                    "has none. Add [bonus]."
                )
    _check_factors_apart(study)
    _check_translations(study)
    for name, design in variants.designs.items():
        if name:
            _check_fits(study, design)


def _check_names(variants: Variants) -> None:
    study, source = variants.study, variants.study.source
    for factor, arms in study.settings.arms.items():
        if len(arms) < 2 or not all(re.fullmatch(r"\w+", name) for name in (factor, *arms)):
            raise InputError(
                f"{source}, arms.{factor}: give two or more arms, named with letters, digits and "
                f"underscores, as in [arms.{factor}.control] and [arms.{factor}.treated]."
            )
    if LANGUAGE in study.settings.arms and study.settings.languages:
        raise InputError(
            f"{source}, arms.{LANGUAGE}: [languages] has a column of that name. Rename the arms."
        )
    cells = prod(map(len, study.settings.arms.values()))
    if cells > MOST_CELLS or cells * len(variants.languages) > MOST_VARIANTS:
        raise LimitError(
            f"{source}, arms: there are {cells:,} combinations; the limit is {MOST_CELLS}, and "
            f"{MOST_VARIANTS} times the languages. Use fewer."
        )
    for n, tag in enumerate(variants.languages):
        if not re.fullmatch(LANGUAGE_TAG, tag) or tag.lower() in map(str.lower, variants.languages[:n]):
            raise InputError(
                f"{source}, languages.{tag}: give a tag such as de or pt-BR, other than the survey's own."
            )
    for name, values in assigned(study).items():
        covariate = study.model.covariate_settings.get(name)
        if name in study.experiment.pivots:
            raise InputError(f"{source}: a pivot is on an answer, which {name} is not. Name a question.")
        if covariate and set(map(as_text, covariate.levels or ())) != set(values):
            raise InputError(f"{source}, covariates.{name}: its levels are {listed(values)}. List those.")


def _check_keys(study: Study, tables: Any, tree: Any, key: Key, names: dict[str, Any]) -> None:
    place = f"{study.source}, {'.'.join(key)}"
    if key[-3::2] == ("questions", "rows") and isinstance(tables, dict):
        asked = study.settings.survey.questions.get(key[-2])
        tree, names = {"*": True}, {"rows": list(asked.rows) if asked else []}
    if tree is True:
        return
    if not isinstance(tables, dict):
        raise InputError(f"{place}: it should be a table, such as {{ key = value }}.")
    for name, part in tables.items():
        if "*" in tree and name not in names[key[-1]]:
            raise unknown_name(place, key[-1].removesuffix("s"), name, names[key[-1]])
        if name not in tree and "*" not in tree:
            raise InputError(
                f'{place}: "{name}" cannot differ between {key[0]}. Use {listed(tree)}.'
                f"{did_you_mean(name, tree)}"
            )
        _check_keys(study, part, tree.get(name) or tree["*"], (*key, name), names)


def _check_factors_apart(study: Study) -> None:
    changed = {
        factor: {key for arm in arms.values() for key, _ in leaves(arm)}
        for factor, arms in study.settings.arms.items()
    }
    for (one, keys), (other, more) in combinations(changed.items(), 2):
        if both := sorted(keys & more):
            raise InputError(
                f"{study.source}, arms: {one} and {other} both change {'.'.join(both[0])}. "
                "Make them one factor, with an arm for each combination."
            )
    for factor, keys in changed.items():
        if any("consent" in key[1::2] for key in keys):
            raise InputError(
                f"{study.source}, arms.{factor}: arms are drawn after consent, so cannot change it. "
                "Put the text on a page of its own."
            )


def _check_translations(study: Study) -> None:
    """A translation that hid an arm's wording would silently undo the experiment in that language."""
    own = {key: part for key, part in study.to_dict().items() if key not in ("arms", "languages")}
    for tag, translation in study.settings.languages.items():
        translated = dict(leaves(translation))
        lacking = [".".join(key) for key in _texts(own) if key not in translated]
        for factor, arms in study.settings.arms.items():
            for name, arm in arms.items():
                place, done = f"arms.{factor}.{name}", dict(leaves(arm.get("languages", {}).get(tag, {})))
                for key in (key for key, _ in leaves(arm, IN_A_LANGUAGE) if key not in done):
                    if key in translated or key[:2] == ("survey", "phrases"):
                        raise InputError(
                            f"{study.source}, {place}: changes {'.'.join(key)}, but not in {tag}, where the "
                            f"arms would read alike. Translate it under [{place}.languages.{tag}]."
                        )
                lacking += [f"{place}.{'.'.join(key)}" for key in _texts(arm) if key not in done]
        if lacking:
            log.warning(f"{study.source}, languages.{tag}: not translated: {listed(lacking)}.")


def _texts(tables: dict[str, Any]) -> list[Key]:
    """The keys that hold words."""
    return [
        key
        for key, text in leaves(tables, WORDED)
        if "languages" not in key and key != ("survey", "language") and _SAME_IN_ANY_LANGUAGE.isdisjoint(key)
        if re.search(r"[^\W\d]", str(text))
    ]


def _check_fits(study: Study, arm: Study) -> None:
    """Every arm's answers are fitted together, by the study's own tables."""
    for whole, part in zip(study.experiment.attributes, arm.experiment.attributes, strict=True):
        kept = [level for level in whole.levels if level in part.levels]
        if len(kept) < len(part.levels) or (whole.named and kept != list(part.levels)):
            raise InputError(
                f"{arm.source}, attributes.{whole.name}.levels: an arm shows some of the study's levels, in "
                "their order. List all arms' levels in the study, and narrow them in each arm."
            )
    if not set(arm.experiment.labels) <= set(study.experiment.labels):
        raise InputError(
            f"{arm.source}, design.alternatives: an arm shows some of the study's alternatives. "
            "Give the most under [design], and fewer in the other arms."
        )
    if arm.settings.design.shown_attributes and not study.settings.design.shown_attributes:
        raise InputError(
            f"{arm.source}, design.shown_attributes: the fit must expect attributes to be left out. Set it "
            f"under [design], and to {len(study.experiment.names)} in the arms that show all."
        )
    if learns_prior(arm) and arm.model.names != study.model.names:
        raise InputError(
            f"{arm.source}: the prior is learnt for all of the study's coefficients, and this arm has fewer. "
            "Set adaptive.learn_prior = false in it."
        )
