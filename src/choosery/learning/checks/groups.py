"""A permutation test of whether people who played together have related traits."""

import numpy as np
import pandas as pd
from scipy import sparse

from choosery.errors import InputError, check_count
from choosery.learning.data.reading import parse_trials
from choosery.learning.data.trials import Trials, TrialsSource
from choosery.learning.estimate.sampling import BRIEF, explained, sample
from choosery.learning.learners.catalogue import LearnerSource, as_learner
from choosery.runtime.seeds import stream

_MOST_PERMUTATIONS = 1_000_000


def group_effects(
    trials: TrialsSource,
    *,
    permutations: int = 4999,
    explore_a: float | None = None,
    model: LearnerSource = None,
    seed: int = 0,
    threads: int | None = None,
) -> pd.DataFrame:
    """Test whether members of a group are more alike, or less, than people regrouped at random.

    Each trait's row gives the correlation between fellow members, its distance from chance in standard
    deviations (z), and a two-sided p-value adjusted for testing every trait. The row "any" tests them all
    at once. Traits are posterior means, which shared payoffs do not correlate, and people are regrouped
    only with others who played the same problems.
    """
    parsed, learner = parse_trials(trials, explore_a), as_learner(model)
    check_count("permutations", permutations, 19, _MOST_PERMUTATIONS)
    if not learner.personal:
        raise InputError("No trait of the model differs between people, so groups cannot. Give one a range.")
    if not can_regroup(parsed):
        raise InputError(
            f"{parsed.source}: the test needs at least two groups, each of two or more people, that played "
            f"the same problems. Add {'more groups' if parsed.groups else 'a column group'}."
        )
    rng = stream(seed, "groups")
    posterior = explained(sample(parsed, learner, BRIEF, rng, threads), parsed)
    traits = pd.DataFrame(posterior.traits.mean(axis=0), columns=list(learner.meanings))
    return permutation_test(parsed, traits[learner.personal], permutations, rng)


def can_regroup(trials: Trials) -> bool:
    """Whether some swap of two people would change who played with whom."""
    members = _members(trials)
    groups_of = [tuple(row) for row in members.T.tolil().rows]
    return (
        bool(members.shape[0])
        and len(set(zip(_strata(trials), groups_of, strict=True))) > _strata(trials).max() + 1
    )


def permutation_test(
    trials: Trials, traits: pd.DataFrame, permutations: int, rng: np.random.Generator
) -> pd.DataFrame:
    members, strata = _members(trials), _strata(trials)
    centred = (traits - traits.groupby(strata).transform("mean")).to_numpy()
    scores = centred / np.maximum(centred.std(axis=0), 1e-300)
    sizes, by_stratum = members.sum(axis=1), np.argsort(strata, kind="stable")

    def likeness(values: np.ndarray) -> np.ndarray:
        products = (members @ values) ** 2 - members @ values**2
        return products.sum(axis=0) / (sizes * (sizes - 1)).sum()

    def regrouped() -> np.ndarray:
        shuffled = np.empty_like(scores)
        shuffled[by_stratum] = scores[np.argsort(strata + rng.random(len(strata)))]
        return shuffled

    # The real grouping counts as one of the permutations, which keeps the test exact.
    alike = np.array([likeness(scores), *(likeness(regrouped()) for _ in range(permutations))])
    z = (alike - alike.mean(axis=0)) / np.maximum(alike.std(axis=0), 1e-12)
    largest, overall = abs(z).max(axis=1), (z**2).sum(axis=1)
    p_values = [*(largest[:, None] >= abs(z[0]) - 1e-9).mean(axis=0), (overall >= overall[0] - 1e-9).mean()]
    return pd.DataFrame(
        {"correlation": [*alike[0], np.nan], "z": [*z[0], np.nan], "p_value": p_values},
        pd.Index([*traits.columns, "any"], name="trait"),
    )


def _members(trials: Trials) -> sparse.csr_array:
    """[group, person]: each set of two or more people who played together, once."""
    seats = pd.DataFrame({"problem": trials.problem, "group": trials.group, "person": trials.person})
    together = seats[trials.group >= 0].drop_duplicates().groupby(["problem", "group"])["person"].agg(tuple)
    groups = [group for group in together.unique() if len(group) > 1]
    people = np.array([person for group in groups for person in group], int)
    edges = np.cumsum([0, *map(len, groups)])
    return sparse.csr_array((np.ones(len(people)), people, edges), (len(groups), len(trials.people)))


def _strata(trials: Trials) -> np.ndarray:
    """A number for each person, the same for those who played the same problems."""
    runs = trials.opens_run
    return pd.factorize(pd.Series(trials.problem[runs]).groupby(trials.person[runs]).agg(tuple))[0]
