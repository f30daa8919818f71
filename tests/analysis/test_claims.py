"""A report claims only what its intervals support."""

import re
from dataclasses import replace

import numpy as np
import pytest

import choosery
from choosery.pages.document import Table, Verdict
from choosery.report.fit import estimates, evidence
from choosery.report.fit.part import Finding, Part

UNDIRECTED = {"attributes": {"hours": {"better": None}}}


def with_spread(fit):
    return replace(fit, spread=fit.parameters)


@pytest.mark.parametrize("doubt", [0.056, 0.001])
def test_a_class_that_is_all_but_indifferent_is_not_said_to_gain(make_fit, tastes, doubt):
    fit = make_fit(
        [tastes, tastes | {"hours": 0.018}], doubt={"hours": doubt}, membership=[[np.log(78 / 22), 0]]
    )
    assert not estimates.differences(with_spread(fit)).findings


def test_a_class_that_clearly_gains_is_reported_with_an_interval(make_fit, tastes):
    fit = make_fit(
        [tastes, tastes | {"hours": 0.4}], doubt={"hours": 0.056}, membership=[[np.log(78 / 22), 0]]
    )
    (finding,) = estimates.differences(with_spread(fit)).findings
    assert "“hours: 1 to 4”: 22% see it as a gain (95% interval" in finding


@pytest.mark.parametrize(("error", "claimed"), [(0.4, False), (0.02, True)])
def test_a_covariate_splits_people_only_if_its_effect_is_known(make_fit, tastes, error, claimed):
    sections = {"covariates": {"old": {}}}
    fit = make_fit(
        tastes | {"hours": 0}, sections=sections, facts={"old": [0, 1] * 20}, shift=[[0, 0.4, 0, 0]]
    )
    noise = np.random.default_rng(0).normal(0, [0, error, 0, 0], fit.draws.shift.shape)
    fit = replace(fit, draws=replace(fit.draws, shift=fit.draws.shift + noise))
    assert bool(estimates.differences(with_spread(fit)).findings) == claimed


@pytest.mark.parametrize(("sections", "claimed"), [({}, False), (UNDIRECTED, True)])
def test_a_normal_tail_is_no_finding_against_a_stated_direction(make_fit, sections, claimed):
    assert bool(estimates.differences(make_fit(sd={"hours": 1.0}, sections=sections)).findings) == claimed


@pytest.mark.parametrize(
    ("mean", "finding"),
    [
        ({"price": -0.2}, r"most is price \(60% of the importance\), then hours \(22%\)\.$"),
        ({"price": -0.2, "seat.sleeper": 1.48}, r"most is price \(57% of the importance\)\.$"),
        ({"price": -0.076}, r"^No one attribute .* price \(36%\), hours \(36%\)\.$"),
    ],
)
def test_attributes_are_ranked_only_where_intervals_part(make_fit, tastes, mean, finding):
    (said,) = estimates.tastes(make_fit(tastes | mean, doubt={"hours": 0.01, "price": 0.001})).findings
    assert re.search(finding, said), said


def test_a_hit_rate_like_guessing_is_called_so(make_fit):
    fit = make_fit()
    fit = replace(fit, used=fit.choices.tasks.context["task"].astype(int) < 4)
    # The answers are random.
    assert "not clearly above guessing" in evidence.accuracy(fit).findings[0]


def test_an_unconverged_report_states_no_finding_in_any_section(make_fit, tastes):
    name, sections = "complexity.tradeoffs", {"model": {"complexity": ["tradeoffs"]}} | UNDIRECTED
    fit = make_fit(tastes | {name: -0.3}, {"hours": 1.0, name: 0.2}, {"price": 0.08}, sections=sections)
    fit = replace(fit, used=fit.choices.tasks.context["task"].astype(int) < 4)
    good, bad = (choosery.build_report(replace(fit, problems=each)).html() for each in ((), ("Stuck.",)))
    for claim in (
        "matters most",
        "disagree",
        "names the chosen",
        "own answers give",
        "less consistent",
        "any amount fits",
    ):
        assert claim in good
        assert claim not in bad


def test_a_part_without_findings_keeps_its_explanations(make_fit):
    table = Table("Caption", make_fit().parameters, note=Finding("Half gain."))
    part = Part("Title", ["Meaning.", Finding("Half gain."), Verdict(None, "Open."), table], ["Half gain."])
    meaning, kept = part.without_findings().blocks
    assert (meaning, kept.caption, kept.note, part.without_findings().findings) == (
        "Meaning.",
        "Caption",
        "",
        (),
    )
