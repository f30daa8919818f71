from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from choosery import InputError, learning


def test_trials_sorted_as_text_are_sorted_as_numbers(played, tmp_path):
    played.astype(str).sort_values(["trial", "person"]).to_csv(tmp_path / "t.csv", index=False)
    pd.testing.assert_frame_equal(learning.read_trials(tmp_path / "t.csv"), played)


def test_people_007_and_7_differ_and_numbering_starts_anywhere(worked):
    trials = pd.concat([worked.assign(person="007"), worked.assign(person="7", trial=range(-2, 4))])
    fitted = learning.fit_traits(trials)
    assert sorted(fitted["person"]) == ["007", "7"]
    assert fitted["log_likelihood"].nunique() == 1


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.drop(index=2), r"row 4 \(person p, problem x\): there is a gap, as trial 3 is missing"),
        (lambda t: t.drop(index=[1, 2]), "trials 2 to 3 are missing"),
        (lambda t: t.assign(trial=[1, 2, 2, 3, 4, 5]), "trial 2 is also in row 3"),
        (lambda t: t.assign(trial=t["trial"] / 2), "whole number"),
        (lambda t: t.drop(columns="payoff_b"), 'no column "payoff_b"'),
        (lambda t: t.assign(choice=list("AABCBB")), r'trial 4\): choice is "C". Choose from A, B'),
        (lambda t: t.assign(choice=[1, 1, 0, 1, 0, 0]), 'choice is "1"'),
        (lambda t: t.assign(explore_a=66), "probability from 0 to 1"),
    ],
)
def test_faults_in_trials_are_named(worked, run, spoil, message, tmp_path):
    spoil(worked).to_csv("trials.csv", index=False)
    with pytest.raises(InputError, match=f"trials.csv.*{message}"):
        learning.read_trials("trials.csv")
    assert run("learn", "fit", "trials.csv", "--out", "traits.csv").status == 2
    assert not (tmp_path / "traits.csv").exists()


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"payoff_b": [1, 1, None, 1, 1, 1]}, r"row 3 \(person p, problem x, trial 3\): has no payoff"),
        ({"choice": ["A", None, "B", "A", "B", "B"]}, r"trial 2\): has no choice"),
        ({"payoff_c": 0}, "there are 3"),
        ({"group": 1}, "--explore-a"),
    ],
)
def test_published_isaw_refuses_what_the_reader_takes(worked, traits_of, changed, message):
    assert len(learning.read_trials(worked.assign(**changed))) == 6
    with pytest.raises(InputError, match=message):
        learning.log_likelihood(worked.assign(**changed), traits_of())


def test_two_values_of_explore_a_are_not_reconciled(worked):
    with pytest.raises(InputError, match="contradicts"):
        learning.read_trials(worked.assign(explore_a=0.66), explore_a=0.5)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"mu": 1.5}, "whole number"),
        ({"w": 1.2}, "from 0 to 1"),
        ({"people": "q"}, "no row for person p"),
        ({"people": "pp"}, "one row"),
    ],
)
def test_faults_in_traits_are_named(worked, traits_of, changed, message):
    with pytest.raises(InputError, match=message):
        learning.log_likelihood(worked, traits_of(**changed))


@pytest.mark.parametrize(
    ("problems", "message"),
    [
        (lambda: learning.random_games(2).assign(L=3), "loss below 0"),
        (lambda: learning.random_games(2).assign(problem=1), "each game one row"),
        (lambda: learning.random_lotteries(2)[:-1], "problem 2: option B's probabilities add up to"),
        (lambda: pd.DataFrame({"problem": [1]}), "not a table of problems"),
    ],
)
def test_faults_in_problems_are_named(problems, message):
    with pytest.raises(InputError, match=message):
        learning.simulate_statistics(problems())


MAPPING = {
    "choice": "player.enter",
    "a": True,
    "b": False,
    "obtained": "player.payoff",
    "forgone": "player.forgone",
    "rounds_per_problem": 3,
    "groups": True,
    "explore_a": 0.66,
}


@pytest.fixture
def app_export():
    rounds = np.tile(np.arange(1, 7), 2)
    return pd.DataFrame(
        {
            "participant.code": np.repeat(["0e12", "k9x2"], 6),
            "player.enter": pd.array([1, 0, 1, 1, 0, 0, 0, 0, 1, 1, None, None], "Int64"),
            "player.payoff": rounds,
            "player.forgone": -rounds,
            "group.id_in_subsession": 1,
            "subsession.round_number": rounds,
            "session.code": np.repeat(["s1", "s2"], 6),
        }
    )


def test_both_otree_exports_give_the_same_trials(app_export, tmp_path, caplog):
    caplog.set_level("INFO", "choosery")
    wide = app_export.set_index(["participant.code", "session.code", "subsession.round_number"]).unstack()
    wide.columns = [f"entry.{number}.{field}" for field, number in wide.columns]
    wide.assign(**{"survey.1.player.age": 30}).to_csv(tmp_path / "all_apps_wide.csv")
    trials = learning.read_otree(app_export, MAPPING)
    assert "".join(trials["choice"]) == "ABAABBBBAA"
    assert list(trials["payoff_a"][:6]) == [1, -2, 3, 4, -5, -6]
    assert "".join(trials["problem"]) == "1112221112"
    assert set(trials["group"]) == {"s1-1", "s2-1"}
    assert "Left out 2 rounds" in caplog.text
    pd.testing.assert_frame_equal(trials, learning.read_otree(tmp_path / "all_apps_wide.csv", MAPPING))
    pd.testing.assert_frame_equal(trials, learning.read_otree(wide.rename(columns=str.upper), MAPPING))


def test_faults_in_otree_exports_are_named(app_export):
    with pytest.raises(InputError, match="give obtained"):
        learning.read_otree(app_export, MAPPING | {"obtained": None})
    with pytest.raises(InputError, match=r'Did you mean "player\.enter"'):
        learning.read_otree(app_export, MAPPING | {"choice": "player.entre"})
    app_export.loc[1, "player.enter"] = 2
    with pytest.raises(InputError, match=r'round_number 2\): player\.enter is "2"'):
        learning.read_otree(app_export, MAPPING)


def test_otree_with_three_options_and_only_the_chosen_payoff(app_export):
    export = app_export.assign(**{"player.deck": [1, 0, 3, 2, 1, 2] * 2, "session.arm": "hard"})
    mapping = {"choice": "player.deck", "obtained": "player.payoff", "covariates": "session.arm"}
    with pytest.raises(InputError, match=r"missed = \[0\]"):
        learning.read_otree(export, mapping)
    trials = learning.read_otree(export, mapping | {"missed": 0})
    assert list(trials)[3:] == ["choice", "payoff_1", "payoff_2", "payoff_3", "session.arm"]
    assert list(trials["choice"][:6]) == ["1", "", "3", "2", "1", "2"]
    np.testing.assert_array_equal(trials["payoff_1"][:6], [1, np.nan, np.nan, np.nan, 5, np.nan])


@pytest.mark.parametrize(("column", "kind"), [("participant._is_bot", "bots"), ("session.is_demo", "demo")])
def test_bots_and_demo_sessions_are_left_out(app_export, column, kind):
    export = app_export.assign(**{column: np.repeat([1, 0], 6)})
    assert set(learning.read_otree(export, MAPPING)["person"]) == {"k9x2"}
    assert len(learning.read_otree(export, MAPPING | {"include": [kind]})) == 10
    with pytest.raises(InputError, match=rf'include = \["{kind}"\]'):
        learning.read_otree(export[:6], MAPPING)


def test_a_timeout_ends_the_persons_problem(app_export, caplog):
    marked = app_export.assign(**{"player.timed_out": (np.arange(12) == 1).astype(int)})
    assert learning.read_otree(marked, MAPPING).query("person == '0e12'")["trial"].tolist() == [1, 4, 5, 6]
    assert len(learning.read_otree(marked, MAPPING | {"timed_out": False})) == 10
    assert "also stores 0" not in caplog.text
    with pytest.raises(InputError, match=r"player\.timed_out may mark"):
        learning.read_otree(marked.assign(**{"player.enter": 1}), MAPPING)
    learning.read_otree(app_export, MAPPING)
    assert "also stores 0 for a choice whose page timed out" in caplog.text


@pytest.mark.parametrize("told", [{"on_timeout": "missed"}, {"forgone": None}])
def test_a_timeout_as_a_missed_trial(app_export, told):
    marked = app_export.assign(**{"player.timed_out": (np.arange(12) == 1).astype(int)})
    trials = learning.read_otree(marked, MAPPING | told)
    assert list(trials["choice"][:6]) == ["A", "", "A", "A", "B", "B"]
    assert trials.loc[1, ["payoff_a", "payoff_b"]].isna().all()


def test_a_timeout_ends_only_its_own_of_two_interleaved_problems(app_export):
    export = app_export[:6].assign(**{"player.pair": list("xyxyxy"), "player.late": [0, 0, 1, 0, 0, 0]})
    told = {"rounds_per_problem": None, "problem": "player.pair", "timed_out": "player.late"}
    trials = learning.read_otree(export, MAPPING | told)
    assert "".join(trials["problem"]) == "xyyy"
    assert list(trials["payoff_b"]) == [-1, 2, -4, 6]


@pytest.mark.parametrize("export", ["entry.csv", "all_apps_wide.csv"])
def test_a_timeout_as_otree_exports_it(export):
    """Both bots always entered, but the second let its choice in round 4 time out."""
    folder = Path(__file__).with_name("otree")
    mapping = MAPPING | {"rounds_per_problem": None, "include": ["bots"]}
    for told in (
        {"timed_out": "player.late"},
        {"page_times": str(folder / "PageTimes.csv"), "page": "Decide"},
    ):
        trials = learning.read_otree(folder / export, mapping | told)
        assert set(trials["choice"]) == {"A"}
        assert trials["trial"].tolist() == [1, 2, 3, 4, 5, 1, 2, 3]


def test_spellings_do_not_split_people_or_problems(worked, traits_of):
    mixed = worked.assign(person=["Zoë L", "zoë l", "Zoe\u0308\xa0L"] * 2, problem=list("xxXxXx"))
    scored = learning.log_likelihood(mixed, traits_of(people=["ZOË L"]))["log_likelihood"]
    assert scored.tolist() == learning.log_likelihood(worked, traits_of())["log_likelihood"].tolist()


def test_problems_are_matched_across_tables_in_any_case():
    lotteries = learning.random_lotteries(2).assign(problem=["One", "one", "One", "Two", "Two", "TWO"])
    predicted = learning.simulate_statistics(lotteries, groups=64)
    assert set(predicted["problem"]) == {"One", "Two"}
    observed = predicted.assign(problem=predicted["problem"].str.upper())
    assert not learning.nmsd(predicted, observed)["nmsd"].any()
