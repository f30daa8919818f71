"""One self-contained page on a fitted learner: curves, traits, conditions, correlations and rivals."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from choosery.errors import InputError
from choosery.learning.checks.comparison import compare_models
from choosery.learning.checks.groups import can_regroup, group_effects
from choosery.learning.checks.rivalry import compare_learners
from choosery.learning.data.mapping import MappingSource
from choosery.learning.data.trials import TrialsSource
from choosery.learning.estimate.correlations import correlate, describe_traits, starred
from choosery.learning.estimate.fit_file import load_fit
from choosery.learning.estimate.fitting import fit_traits
from choosery.learning.estimate.joint import JointFit, fit_jointly
from choosery.learning.learners.catalogue import LearnerSource, as_learner, published_isaw, suited_to
from choosery.learning.learners.isaw.learner import ISaw
from choosery.learning.model import TRAITS, Model
from choosery.learning.reports import charts
from choosery.learning.reports.curves import curves_section
from choosery.pages.document import Block, Chart, Document, Facts, Section, Table, Verdict
from choosery.pages.export import export
from choosery.runtime.writing import check_writable

_CROWDED_BOUND, _MOST_PAIRS_DRAWN = 0.4, 28


def write_report(
    trials: TrialsSource | JointFit,
    path: str | Path,
    *,
    compare: bool = False,
    tables: str | Path | None = None,
    explore_a: float | None = None,
    model: LearnerSource = None,
    by: Sequence[str] = (),
    mapping: MappingSource | None = None,
    sweeps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> JointFit:
    """Write the report on a joint estimate as one HTML file, and return that estimate.

    ``trials`` are fitted as by `fit_jointly`, unless they are a fit or its ``.nc`` file. With ``compare``,
    the report also ranks the other learners, and I-SAW with fewer traits, which takes several times as long.
    ``tables`` is a folder for every table as CSV and LaTeX, one workbook of them all, and every figure as
    SVG.
    """
    check_writable(path, trials if isinstance(trials, str | Path) else None)
    if isinstance(trials, JointFit) or (isinstance(trials, str | Path) and Path(trials).suffix == ".nc"):
        if by or any(each is not None for each in (explore_a, model, mapping, sweeps)):
            raise InputError("A fit brings its own model and trials. Leave out the options that make one.")
        joint = trials if isinstance(trials, JointFit) else load_fit(trials)
        learner = joint.learner
    else:
        learner = as_learner(model)
        options = {"explore_a": explore_a, "by": by, "mapping": mapping, "sweeps": sweeps}
        joint = fit_jointly(trials, model=learner, seed=seed, threads=threads, **options)  # type: ignore[arg-type]
    isaw = published_isaw(learner)
    whole = isaw if isaw and not (isaw.settings.shared or isaw.settings.tied) else None
    point = None if whole is None else fit_traits(joint.trials, model=whole, threads=threads)
    sections = [_summary(joint, point), curves_section(joint), _traits(joint, point)]
    if joint.posterior.structure.factors:
        sections.append(_effects(joint))
    if len(joint.correlations) or point is not None:
        sections.append(correlations_section(point, joint))
    if isaw and isaw.personal and can_regroup(joint.trials):
        sections.append(_groups(group_effects(joint.trials, model=isaw, seed=seed, threads=threads)))
    if compare:
        sections += _comparisons(joint, whole, seed, threads)
    document = Document(
        "Learning from experience", f"{_name(joint)} fitted to {Path(joint.trials.source).name}", sections
    )
    document.write(path)
    if tables:
        export(document, tables, joint.verdict[0])
    return joint


def _name(joint: JointFit) -> str:
    if not isinstance(joint.learner, ISaw):
        return f"The learner {joint.learner.name}"
    name = f"BI-SAW with a memory of {joint.model.memory} trials" if joint.model.settings.memory else "I-SAW"
    return name + ", with choosery's own extensions," * joint.learner.extended


def _summary(joint: JointFit, point: pd.DataFrame | None) -> Section:
    figures = {
        "People": len(joint.trials.people),
        "Problems": len(joint.trials.problems),
        "Choices scored": int(joint.trials.scored.sum()),
        "Log-likelihood": joint.log_likelihood,
    }
    blocks: list[Block] = [Facts(figures), Verdict(joint.converged, *joint.verdict)]
    if point is None:
        return Section("Summary", blocks)
    # Noise alone crowds mu and rho onto their bounds.
    for trait in (trait for trait in joint.model.varying if trait not in ("mu", "rho")):
        high = joint.model.bounds[TRAITS.index(trait), 1]
        if high < 1 and (share := (point[trait] >= high).mean()) > _CROWDED_BOUND:
            headline = f"{share:.0%} of people sit on the upper bound of {trait}."
            blocks.append(Verdict(None, headline, "Leave that bound out to have the range learnt."))
    if approximate := int(point["approximate"].sum()):
        blocks.append(
            f"For {approximate} people, w has too many steps to try them all, so their maximum is "
            "approximate."
        )
    return Section("Summary", blocks)


def _traits(joint: JointFit, point: pd.DataFrame | None) -> Section:
    blocks: list[Block] = [
        [f"{trait}: {meaning}" for trait, meaning in joint.learner.meanings.items() if meaning]
    ]
    if joint.learner.personal:
        caption = "Traits over people." + " Noise pushes point estimates out to the bounds." * (
            point is not None
        )
        blocks.append(Chart(caption, charts.trait_distributions(point, joint)))
    averaged = "At the average of the conditions and covariates." * bool(joint.posterior.structure.factors)
    blocks.append(
        Table(
            "The population, from the joint estimate, with 95% intervals",
            headed(joint.population),
            note=averaged,
        )
    )
    if point is not None:
        names = {"at_bound": "share on a bound", "not_identified": "share not identified"}
        blocks.append(
            Table(
                "Point estimates: each person's maximum likelihood",
                describe_traits(point).rename(columns=names),
            )
        )
    return Section("Traits", [block for block in blocks if block != []])


def _effects(joint: JointFit) -> Section:
    blocks: list[Block] = [
        "Each effect is a difference in the median person's trait, with the others at their averages.",
        Table("Effects, with 95% intervals", headed(joint.effects)),
    ]
    if len(joint.conditions):
        blocks.append(Table("Traits by condition, with 95% intervals", joint.conditions))
    return Section("Conditions and covariates", blocks)


def correlations_section(point: pd.DataFrame | None, joint: JointFit, title: str = "Correlations") -> Section:
    blocks: list[Block] = [
        "Noise in each person's estimates distorts their correlations. The joint estimate allows for it, and "
        "is the one to report. It correlates the normal variables behind the traits."
    ]
    correlations, pairs = None if point is None else correlate(point), joint.correlations
    if len(pairs):
        drawn = pairs.loc[pairs["correlation"].abs().nlargest(_MOST_PAIRS_DRAWN).index.sort_values()]
        caption = "Correlations between traits" + f", the {len(drawn)} largest" * (len(drawn) < len(pairs))
        blocks.append(Chart(f"{caption}.", charts.correlation_intervals(correlations, drawn)))
        blocks.append(
            Table(
                "Correlations, from the joint estimate, with 95% intervals",
                pairs.round(3),
                folded=len(drawn) < len(pairs),
            )
        )
    if correlations is not None:
        stars = starred(correlations).replace("-", "−", regex=True)
        blocks.append(Table("Point estimates (* p < .05, ** p < .01, *** p < .001)", stars))
    return Section(title, blocks)


def _groups(test: pd.DataFrame) -> Section:
    p_value = test.loc["any", "p_value"]
    finding = "Fellow players' traits are related." if p_value <= 0.05 else "No group effect was found."
    return Section(
        "Group effects",
        [
            f"{finding} Against people regrouped at random, p = {p_value:.3g}.",
            Table(
                "The correlation between fellow members; p-values are adjusted for testing every trait",
                headed(test),
            ),
        ],
    )


def _comparisons(joint: JointFit, isaw: Model | None, seed: int, threads: int | None) -> list[Section]:
    shown = ["traits", "per_trial", "gain", "gain_se", "nmsd"]
    learners = suited_to(joint.trials) | {joint.learner.name: joint.learner}
    ranking = compare_learners(joint.trials, learners, seed=seed, threads=threads)
    text = (
        "Each model predicts choices that it was not fitted to. The gain is in log-likelihood, against {}. "
        "nMSD scores simulated average behaviour; lower is better."
    )
    table = Table("Learners by held-out likelihood", headed(ranking[shown]))
    sections = [Section("Other learners", [text.format("the best"), table])]
    if isaw:
        ranking = compare_models(joint.trials, model=isaw, seed=seed, threads=threads)
        table = Table("Models by held-out likelihood", headed(ranking[[*shown, "impossible"]]))
        sections.append(Section("Fewer traits", [text.format("all traits with correlations"), table]))
    return sections


def headed(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=lambda name: name.replace("_", " ").replace("nmsd", "nMSD"))
