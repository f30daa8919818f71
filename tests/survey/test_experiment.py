"""Repeated-choice experiments, played from the text of their pages by simulated respondents."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
from scipy.stats import binomtest

from choosery import InputError, Study, walk_survey, write_study
from choosery.core.settings.lotteries import BonusSettings
from choosery.learning import read_trials
from choosery.survey.game.bonus import bonus_for
from choosery.survey.storage import responses
from choosery.survey.storage.database import StorageError

HEADER = "problem,option,payoff,probability"
RISKY = [HEADER, "p,A,3,1", "p,B,4,0.8", "p,B,-7,0.2", "q,A,1,0.5", "q,A,2,0.5", "q,B,0,0.5", "q,B,5,0.5"]
# No payoff is a number that a page has for any other reason.
MIXED = [
    f"{HEADER},trials,feedback,feedback_from",
    "late,A,701,1,3,full,2",
    "late,B,702,1,3,full,2",
    "own,A,711,1,2,partial,1",
    "own,C,-712,1,2,partial,1",
    "own,B,713,1,2,partial,1",
    "blind,A,721,1,2,none,1",
    "blind,B,722,1,2,none,1",
]
BONUS = {"endowment": 10, "per_point": 0.001, "unit": "£{}"}


@pytest.fixture
def game(tmp_path):
    def game(rows=RISKY, bonus=None, **sections):
        (tmp_path / "lotteries.csv").write_text("\n".join(rows), encoding="utf-8")
        study = Study.from_dict({"lotteries": {"file": "lotteries.csv"}}, "game.toml", tmp_path)
        return study.changed(bonus=bonus, **sections)

    return game


@pytest.fixture
def serve(site):
    return lambda study, database=None, **options: site(study, database, **{"design": None} | options)


def at_trials(person):
    while not person.screen.places:
        person.send()
    return person


def results(person):
    """By place on the page: the payoff shown there, or None."""
    boxes = re.findall(r'<div class="result".*?</div>', person.text, re.DOTALL)
    found = (re.search("<bdi.*?>(.*?)<", box) for box in boxes)
    return [float(each[1].replace("−", "-")) if each else None for each in found]


def points(person):
    return float(re.search(r"Points: (−?[\d,]+)", person.words)[1].replace("−", "-").replace(",", ""))


def play(person, pick=lambda: 1):
    """To the end, giving the place pressed and the payoffs shown on each trial."""
    seen = []
    while person.screen.action:
        if person.screen.places and 'id="onward"' not in person.text:
            person.send(choice=(place := pick()))
            seen.append((place, results(person)))
        else:
            person.send()
        assert person.status == 200, person.words
    return seen


def test_the_export_is_what_people_saw_and_is_fitted_as_it_is(serve, game, run, tmp_path):
    study, rng = game(lotteries={"trials": 12}), np.random.default_rng(0)
    survey = serve(study)
    seen = [each for n in range(8) for each in play(survey.person(f"p{n}"), lambda: rng.integers(1, 3))]
    play(survey.browser().open(survey.preview_path))
    write_study(study, tmp_path / "game.toml")
    done = run("export", "game.toml", "--database", survey.database, "--out", "trials.csv", "--json")
    assert (done.json["people"], done.json["trials"]) == (8, 192)
    table = pd.read_csv("trials.csv")
    assert list(table)[:6] == ["person", "problem", "trial", "choice", "payoff_a", "payoff_b"]
    assert not {"payoff", "reward", "outcome"} & set(table)
    for row, (place, shown) in zip(table.to_dict("records"), seen, strict=True):
        order = row["option_order"].split(" > ")
        assert [row[f"payoff_{option.lower()}"] for option in order] == shown
        assert (row["position"], row["choice"], row["earned"]) == (place, order[place - 1], shown[place - 1])
    firsts = table.query("trial == 1")
    assert firsts.groupby("problem")[["problem_order", "option_order"]].nunique().eq(2).all(axis=None)
    assert table.groupby(["person", "problem"])["option_order"].nunique().eq(1).all()
    # Payoffs follow their chances, and are drawn apart for each option, trial and person.
    p, q = table.query("problem == 'p'"), table.query("problem == 'q'")
    assert binomtest((p["payoff_b"] == 4).sum(), len(p), 0.8).pvalue > 1e-6
    assert binomtest(((q["payoff_a"] == 2) == (q["payoff_b"] == 5)).sum(), len(q), 0.5).pvalue > 1e-6
    assert q.groupby("person")[["payoff_a", "payoff_b"]].apply(lambda own: own.to_numpy().tobytes()).is_unique
    assert read_trials("trials.csv")["payoff_b"].sum() == table["payoff_b"].sum()
    assert run("learn", "fit", "trials.csv", "--out", "traits.csv", "--json").json["people"] == 8


def test_no_page_or_total_gives_away_a_payoff_that_is_not_shown(serve, game):
    survey = serve(game(MIXED, BONUS, lotteries={"shuffle_problems": False}, survey={"shuffle": False}))
    person, pages, totals = at_trials(survey.person("ann")), [], []
    for place in 1, 2, 1, None, 3, 3, None, 1, 2:
        person.send(**{"choice": place} if place else {})
        # Tokens and the names of assets are random.
        text = re.sub(r'(value|href|src|action)="[^"]{12,}"', "", person.text)
        pages.append(set(re.findall(r"(?<![\d,])7[012]\d\b", re.sub(r"Points: \S+", "", text))))
        totals.append(points(person))
    assert pages == [set(), {"701", "702"}, {"701", "702"}, set(), {"712"}, {"712"}, set(), set(), set()]
    assert totals == [10, 712, 1413, 1413, 701, -11, -11, -11, -11]
    assert "added at the end" in person.words
    assert "Points: 2,133 Your bonus: £2.13" in person.send().words

    collected = survey.export()
    trials = read_trials(collected.choices).set_index(["problem", "trial"])
    assert trials.filter(like="payoff").count(axis=1).to_dict() == {
        ("blind", 1): 0,
        ("blind", 2): 0,
        ("late", 1): 0,
        ("late", 2): 2,
        ("late", 3): 2,
        ("own", 1): 1,
        ("own", 2): 1,
    }
    assert collected.choices["available_C"].tolist() == [0, 0, 0, 1, 1, 0, 0]
    assert collected.choices["earned"].tolist() == [701, 702, 701, -712, -712, 721, 722]
    assert collected.people[["trials", "points", "bonus"]].to_numpy().tolist() == [[7, 2133, 2.13]]
    assert "parameter of their link" not in "".join(
        collected.codebook.query("column != 'PROLIFIC_PID'").meaning
    )


def test_a_trial_is_drawn_and_paid_once(serve, game, database, monkeypatch):
    rows = [HEADER, *(f"p,{option},{n},0.002" for option in "AB" for n in range(500))]
    study = game(rows, lotteries={"trials": 4}, survey={"back": True})
    survey = serve(study, database)
    ann = at_trials(survey.person("ann"))
    first, other_tab = ann.screen, survey.person("ann")
    assert ann.send(choice=3).status == 422
    shown = results(ann.send(first, choice=1, milliseconds=812))
    assert (results(ann.send(first, choice=1, milliseconds=812)), ann.status) == (shown, 200)
    for again in ann.send(first, choice=2), other_tab.send(choice=2), ann.send(back=1):
        assert (again.status, results(again), points(again)) == (409, shown, shown[0])

    # A trial that could not be stored shows nothing, and later pays what it would have paid.
    drawn, second = [], ann.screen

    def fail(_connection, _moved, given):
        drawn.append(given[0].shown["payoffs"])
        raise StorageError("full")

    with monkeypatch.context() as broken:
        broken.setattr(responses, "turn_page", fail)
        assert (ann.send(choice=1).status, results(ann)) == (503, [])
    assert sorted(results(ann.send(second, choice=2, milliseconds="-1"))) == sorted(drawn[0]) != sorted(shown)

    resumed = serve(study, database).person("ann")
    assert (results(resumed), points(resumed)) == (results(ann), points(ann))
    play(resumed)
    trials = survey.export().choices
    assert trials["trial"].tolist() == [1, 2, 3, 4]
    assert trials["response_seconds"].fillna(-1).tolist() == [0.812, -1, -1, -1]
    assert trials["earned"].sum() == points(resumed)
    survey.researcher().act("delete", by="panel", who="ann", sure="yes")
    assert survey.export().choices.empty


def test_a_trial_reads_no_earlier_one(serve, game):
    person, statements = at_trials(serve(game()).person()).send(choice=1), []

    def note(_connection, _cursor, statement, *_):
        statements.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    person.send(choice=1)
    sa.event.remove(sa.Engine, "before_cursor_execute", note)
    assert [each.split()[0] for each in statements if "survey_answers" in each] == ["INSERT"]


def test_launched_lotteries_and_bonus_cannot_change(serve, game):
    serve(game(), first := str(game().folder / "first.sqlite")).person("early")
    survey = serve(game(MIXED, BONUS), first)
    at_trials(survey.person("ann"))
    for rows, changes, said in (
        ([*MIXED[:-1], "blind,B,9,1,2,none,1"], {}, "problem blind has other lotteries"),
        (MIXED[:-2], {}, "problem blind was removed"),
        ([MIXED[0], *MIXED[:0:-1]], {}, "another order"),
        (MIXED, {"lotteries": {"feedback": "full"}}, "lotteries.feedback was added"),
        (MIXED, {"lotteries": {"describe": True}}, "describe was false and is now true"),
    ):
        with pytest.raises(InputError, match=said):
            serve(game(rows, BONUS, **changes), first)
    with pytest.raises(InputError, match=r"bonus.per_point was 0.001 and is now 1\b"):
        serve(game(MIXED, BONUS | {"per_point": 1}), first)
    split = [*MIXED[:-1], *["blind,B,722,0.5,2,none,1"] * 2]
    relabelled = serve(game(split, BONUS, lotteries={"labels": {"A": "<b>Left"}}), first).person("ann")
    assert "&lt;b&gt;Left" in relabelled.text


def test_arms_languages_and_pages_between_problems(serve, game, tmp_path):
    (tmp_path / "other.csv").write_text(f"{HEADER}\nr,A,15,1\nr,C,-2,0.0004\nr,C,9,0.9996")
    told = {"lotteries": {"file": "other.csv", "describe": True}, "bonus": {"per_point": 1}}
    study = game(
        bonus=BONUS,
        lotteries={"trials": 2},
        arms={"feedback": {"own": {"lotteries": {"feedback": "partial"}}, "told": told}},
        languages={"de": {"bonus": {"unit": "{} €"}}},
        survey={"pages": {"rest": {"text": "Rest", "after_task": 1}}},
    )
    survey, words = serve(study), ""
    for name in "ann", "bob":
        person = at_trials(survey.person(name, lang="de"))
        words += person.words
        play(person)
        assert re.search(r"Ihr Bonus: \d+,\d\d €", person.words)
    assert words.count("15 sicher") == words.count("−2 mit einer Wahrscheinlichkeit von 0,04 %") == 1
    trials = survey.export().choices
    assert trials.groupby("feedback")["survey_feedback"].agg(list).to_dict() == {
        "own": ["partial"] * 4,
        "told": ["full"] * 2,
    }
    researcher = survey.researcher()
    assert "Problem 2 1 1" in researcher.words
    assert researcher.open("/dashboard/preview", page="problem 2").screen.places == 2
    assert "Your bonus" in researcher.open("/dashboard/preview", page="ending complete").words
    walked = walk_survey(study.changed(lotteries={"trials": 5000, "feedback_from": 6}))
    assert (walked.unreached, walked.pages["reached"]["Problem 2"]) == ([], 2)


def test_bonuses_are_listed_for_completes(serve, game, run, tmp_path):
    exits = {"complete": "https://panel.example.org/done"}
    rows = [HEADER, "p,A,-50,1", "p,B,2.5,1"]
    study = game(
        rows, BONUS | {"per_point": 0.1}, lotteries={"trials": 8}, survey={"shuffle": False, "exits": exits}
    )
    survey = serve(study)
    for name, place in ("ann", 2), ("broke", 1), ("=1+1", 2), (None, 2):
        play(person := survey.person(name), lambda place=place: place)
    assert "refresh" not in person.text
    at_trials(survey.person("unfinished")).send(choice=2)
    write_study(study, tmp_path / "game.toml")
    export = "export", "game.toml", "--database", survey.database, "--out"
    done = run(*export, "t.csv", "--bonuses", "pay.csv", "--people", "people.csv", "--without", "unfinished")
    assert Path("pay.csv").read_text() == "ann,3.00\n'=1+1,3.00\n"
    assert "2 bonuses, 6.00 in all.\nIt leaves out 2 of the completes" in done.out
    people = pd.read_csv("people.csv")
    assert people["bonus"].tolist() == [3, 0, 3, 3, 1.25]
    assert people["straight_liner"].tolist() == [1, 1, 1, 1, 0]
    assert pd.read_csv("t.csv")["person"].max() == 4
    assert "also uses that file" in run(*export, "lotteries.csv").err


@pytest.mark.parametrize(("won", "money"), [(201, "1.01"), (-5, "0.50"), (401, "2.00")])
def test_half_a_penny_is_rounded_up_within_the_floor_and_cap(won, money):
    assert str(bonus_for(BonusSettings(per_point=0.005, unit="£{}", minimum=0.5, maximum=2), won)) == money


@pytest.mark.parametrize(
    ("rows", "changes", "said"),
    [
        (RISKY, {"design": {"tasks": 3}}, "design is for tasks made of attributes"),
        (RISKY, {"survey": {"practice": True}}, "survey.practice is for tasks"),
        (RISKY, {"lotteries": {"file": "none.csv"}}, "none.csv"),
        (RISKY, {"lotteries": {"trials": 5001}}, "10,002 trials"),
        (RISKY, {"lotteries": {"trials": 5, "feedback_from": 6}}, "problem p has 5"),
        (RISKY, {"lotteries": {"labels": {"Z": "z"}}}, 'unknown option "Z"'),
        (RISKY, {"lotteries": {"keys": ["f", "F"]}}, "lotteries.keys"),
        (RISKY, {"survey": {"questions": {"group": {}}}}, '"group" has a meaning of its own'),
        (RISKY, {"survey": {"pages": {"x": {"text": "x", "after_task": 3}}}}, "only 2 problems"),
        (RISKY, {"arms": {"pay": {"no": {}, "yes": {"bonus": BONUS}}}}, r"Add \[bonus\]"),
        ([*RISKY, "p,deck_1,1,1", "p,deck1,1,1"], {}, "could not tell some of the options"),
        ([*RISKY, "p,C,0.33333,1"], {}, "row 9.*at most 4 decimals"),
        ([MIXED[0].replace("feedback,", "feedbak,"), *MIXED[1:]], {}, '"feedbak".*Call it feedback,'),
        ([*RISKY, "p,C,1,0.5"], {}, "problem p: option C's probabilities add up to 0.5"),
        ([*RISKY, *(f"p,{n},1,1" for n in range(19))], {}, "has 21 options"),
    ],
)
def test_what_cannot_be_played_is_refused(serve, game, rows, changes, said):
    with pytest.raises(InputError, match=said):
        serve(game(rows, **changes))


def test_commands_for_tasks_refuse(game, run, tmp_path):
    write_study(game(), tmp_path / "game.toml")
    for command in (
        "design",
        "evaluate lotteries.csv",
        "simulate --people 5 --out o.csv",
        "fit lotteries.csv",
        "power",
        "compare --out o",
        "convert lotteries.csv --out o.csv",
        "amce lotteries.csv",
        "prior lotteries.csv --out o.toml",
        "questionnaire lotteries.csv",
        "questionnaire lotteries.csv --out o.qsf",
        "walk --design lotteries.csv",
    ):
        name, *rest = command.split()
        refused = run(name, "game.toml", *rest)
        assert (refused.status, "[lotteries]" in refused.err) == (2, True), command
