"""One self-contained page on a set of trials: learning curves, traits, correlations and fewer traits."""

from pathlib import Path

import pandas as pd

from choosery.learning.checks.comparison import compare_models
from choosery.learning.checks.groups import can_regroup, group_effects
from choosery.learning.data.complete import complete_trials
from choosery.learning.data.problems import recordings
from choosery.learning.data.trials import Trials, TrialsSource
from choosery.learning.estimate.correlations import correlate, describe_traits, starred
from choosery.learning.estimate.fitting import fit_traits
from choosery.learning.estimate.joint import JointFit, fit_jointly
from choosery.learning.model import TRAITS, Model, ModelSource, as_model
from choosery.learning.reports import charts
from choosery.learning.simulate.averages import average_play
from choosery.learning.simulate.observation import observed_statistics
from choosery.learning.simulate.playing import drawing_from
from choosery.pages.document import Block, Chart, Document, Facts, Section, Table, Verdict
from choosery.runtime.writing import check_writable

_CROWDED_BOUND = 0.4
_REPLAYS = 1000


def write_report(
    trials: TrialsSource,
    path: str | Path,
    *,
    compare: bool = False,
    explore_a: float | None = None,
    model: ModelSource = None,
    sweeps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> JointFit:
    """Fit the trials both ways, write the report as one HTML file, and return the joint estimate.

    With ``compare``, the report also ranks models with fewer traits, which takes several times as long.
    ``sweeps`` is as in `fit_jointly`.
    """
    check_writable(path, trials if isinstance(trials, str | Path) else None)
    parsed, model = complete_trials(trials, explore_a), as_model(model)
    point = fit_traits(parsed, model=model, threads=threads)
    joint = fit_jointly(parsed, model=model, sweeps=sweeps, seed=seed, threads=threads)
    sections = [
        _summary(parsed, point, joint),
        _curves(parsed, joint, seed, threads),
        _traits(point, joint),
        correlations_section(point, joint),
    ]
    if can_regroup(parsed):
        sections.append(_groups(group_effects(parsed, model=model, seed=seed, threads=threads)))
    if compare:
        sections.append(_comparison(compare_models(parsed, model=model, seed=seed, threads=threads)))
    subtitle = f"{_name(model)} fitted to {Path(parsed.source).name}"
    Document("Learning from experience", subtitle, sections).write(path)
    return joint


def _name(model: Model) -> str:
    return f"BI-SAW with a memory of {model.memory} trials" if model.settings.memory else "I-SAW"


def _summary(trials: Trials, point: pd.DataFrame, joint: JointFit) -> Section:
    scored = int(point["trials"].sum())
    figures = {
        "People": len(trials.people),
        "Problems": len(trials.problems),
        "Choices scored": scored,
        "Log-likelihood": float(point["log_likelihood"].sum()),
    }
    blocks: list[Block] = [Facts(figures), Verdict(joint.converged, *joint.verdict)]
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


def _curves(trials: Trials, joint: JointFit, seed: int, threads: int | None) -> Section:
    everybody = drawing_from(joint.draws.reshape(-1, len(TRAITS)))
    predicted = average_play(recordings(trials), everybody, joint.model, _REPLAYS, None, seed, threads)
    observed = observed_statistics(trials, blocks=None)
    cut = f", for the first {charts.MOST_PANELS} problems" * (len(trials.problems) > charts.MOST_PANELS)
    return Section(
        "Learning curves",
        [
            "The model's lines come from simulated players with the fitted traits. They meet the payoffs "
            "that people saw, but make all their own choices.",
            Chart("All problems together, by trial.", charts.overall_curves(observed, predicted)),
            Chart(f"The share choosing A by trial{cut}.", charts.problem_curves(observed, predicted)),
        ],
    )


def _traits(point: pd.DataFrame, joint: JointFit) -> Section:
    described = describe_traits(point).rename(
        columns={"at_bound": "share on a bound", "not_identified": "share not identified"}
    )
    return Section(
        "Traits",
        [
            "epsilon is the chance of exploring, pi the tendency to inertia, mu the size of the sample of "
            "past trials, rho the chance of drawing the latest trial, and w the weight of the mean of all "
            "trials.",
            Chart(
                "Traits over people. Noise pushes point estimates out to the bounds.",
                charts.trait_distributions(point, joint),
            ),
            Table("Point estimates: each person's maximum likelihood", described),
            Table("The population, from the joint estimate, with 95% intervals", headed(joint.population)),
        ],
    )


def correlations_section(point: pd.DataFrame, joint: JointFit, title: str = "Correlations") -> Section:
    correlations = correlate(point)
    blocks: list[Block] = [
        "Noise in each person's estimates distorts their correlations. The joint estimate allows for it, and "
        "is the one to report. It correlates the normal variables behind the traits.",
        Table(
            "Point estimates (* p < .05, ** p < .01, *** p < .001)",
            starred(correlations).replace("-", "−", regex=True),
        ),
    ]
    if len(joint.correlations):
        figure = charts.correlation_intervals(correlations, joint.correlations)
        blocks.insert(1, Chart("Correlations between traits.", figure))
        blocks.append(Table("Joint estimate, with 95% intervals", joint.correlations.round(3)))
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


def _comparison(ranking: pd.DataFrame) -> Section:
    return Section(
        "Fewer traits",
        [
            "Each model predicts people's choices in problems that it was not fitted to. The gain is in "
            "log-likelihood, against all traits with correlations. nMSD scores average behaviour; lower is "
            "better.",
            Table("Models by held-out likelihood", headed(ranking)),
        ],
    )


def headed(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=lambda name: name.replace("_", " ").replace("nmsd", "nMSD"))
