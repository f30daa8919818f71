"""Trials as labs lay them out."""

import numpy as np
import pandas as pd
import pytest

from choosery import InputError, learning
from choosery.errors import LimitError
from choosery.learning.data import sequence
from choosery.learning.data.reading import parse_trials
from choosery.learning.data.trials import MISSED, PAIR

UNSEEN = np.nan
FIELDS = "people problems groups options person problem group trial choice payoffs explore_a available"


def bandit(choices, **columns):
    """One person's trials, in which trial t pays t."""
    numbers = range(1, len(choices) + 1)
    return pd.DataFrame({"person": 1, "trial": numbers, "choice": list(choices), "payoff": numbers} | columns)


@pytest.fixture
def read(tmp_path):
    """Parses a table, having checked that what `read_trials` makes of it reads back alike, from a file."""

    def read(table, **mapping):
        trials = parse_trials(table, mapping=mapping)
        learning.read_trials(table, mapping=mapping).to_csv(tmp_path / "again.csv", index=False)
        again = parse_trials(tmp_path / "again.csv")
        for field in FIELDS.split():
            np.testing.assert_array_equal(getattr(again, field), getattr(trials, field), err_msg=field)
        return trials

    return read


def test_a_payoff_belongs_to_the_chosen_option(read):
    trials = read(bandit(["left", "Up", "", "right", " LEFT", "left"], payoff=[1, 2, "late", 4, 5, None]))
    assert trials.options == ("left", "right", "Up")
    assert trials.choice.tolist() == [0, 2, MISSED, 1, 0, 0]
    expected = np.full((6, 3), UNSEEN)
    expected[[0, 1, 3, 4], [0, 2, 1, 0]] = 1, 2, 4, 5
    np.testing.assert_array_equal(trials.payoffs, expected)


def test_a_forgone_payoff_belongs_to_the_other_option_on_offer(read):
    trials = read(bandit("bab", forgone=[7, 8, None]))
    assert trials.options == PAIR
    np.testing.assert_array_equal(trials.payoffs, [[7, 1], [2, 8], [UNSEEN, 3]])
    three = bandit("ABC", forgone=9)
    with pytest.raises(InputError, match=r"trial 1\): forgone .* exactly two options"):
        read(three)
    trials = read(three.assign(available_a=[1, 0, 1], available_b=[1, 1, 0], available_c=[0, 1, 1]))
    np.testing.assert_array_equal(trials.payoffs, [[1, 9, UNSEEN], [UNSEEN, 2, 9], [9, UNSEEN, 3]])


def test_columns_of_payoffs_name_the_options(read):
    table = bandit(["Safe", "NA", "risky"], payoff_safe=1, payoff_risky=[None, None, 4], payoff_sure=0)
    trials = read(table.assign(payoff_total=9))
    assert trials.options == ("Safe", "risky", "sure")
    assert trials.choice.tolist() == [0, MISSED, 1]
    assert read(bandit("AB", payoff_b=1, payoff_a=2, payoff_bonus=3)).payoffs.tolist() == [[2, 1], [2, 1]]
    assert read(bandit("AB"), options=["A", "B", "none"]).options == ("A", "B", "none")


@pytest.mark.parametrize("column", ["payoff_forgone", "Foregone Reward"])
def test_other_names_of_a_forgone_payoff(read, column):
    assert read(bandit("AB", **{column: 7})).payoffs.tolist() == [[1, 7], [7, 2]]


def test_a_column_of_payoffs_that_nobody_chose_is_questioned(read):
    table = bandit(["left", "right"] * 30, payoff_left=1, payoff_right=3, payoff_diff=-2)
    with pytest.raises(InputError, match=r'nobody chose diff.*options = \["left", "right"\] if not'):
        read(table)
    assert read(table, options=["left", "right"]).options == ("left", "right")
    assert len(read(table, options=["left", "right", "diff"]).options) == 3
    assert len(read(table.assign(payoff_diff=None)).options) == 3


def test_payoffs_in_trials_flagged_as_without_feedback_bring_a_warning(caplog):
    parse_trials(bandit("ABAB", payoff=[0, 0, 1, 1], Feedback=[0, 0, 1, 1]))
    parse_trials(bandit("ABAB", payoff=[None, None, 1, 1], Feedback=[0, 0, 1, 1]))
    assert "read as seen" not in caplog.text
    parse_trials(bandit("ABAB", payoff=[0, 1, 0, 1], Feedback=[0, 0, 1, 1]))
    assert "2 trials have a payoff though Feedback is off" in caplog.text


@pytest.mark.parametrize("options", [(0, 1), (-1, 1), (1, 2, 3, 4), (37, 39), range(1, 13), ("f", "j")])
def test_usual_codes_of_options_pass(read, options):
    assert read(bandit(list(options) * 3)).options == tuple(map(str, options))


@pytest.mark.parametrize("code", [-1, 0, 9, 99, "NA", "timeout", "x"])
def test_codes_for_missed_trials_are_questioned(read, code):
    table = bandit([1, 2, code, 1, code, code])
    with pytest.raises(InputError, match=rf'row 3 .*Is that an option beside 1, 2.*missed = \["?{code}"?\]'):
        read(table)
    assert read(table, missed=[code]).choice.tolist() == [0, 1, MISSED, 0, MISSED, MISSED]
    assert len(read(table, options=[1, 2, code]).options) == 3


def test_a_slip_or_a_choice_that_never_pays_is_questioned(read):
    for slip, pairs in ("lft", 100), ("lfet", 2), ("left.", 2):
        with pytest.raises(InputError, match=rf'trial {2 * pairs + 1}\): choice is "{slip}"'):
            read(bandit(["left", "right"] * pairs + [slip]))
    with pytest.raises(InputError, match=r"missed = \[3\]"):
        read(bandit([1, 2, 3, 3], payoff=[1, 1, None, None]))


@pytest.mark.parametrize(
    ("table", "mapping", "message"),
    [
        (bandit("AA"), {}, 'always "A".*options = '),
        (bandit(["", ""]), {}, "holds no choice"),
        (bandit("ABC"), {"options": ["A", "B"]}, 'choice is "C". Choose from A, B'),
        (bandit("AB"), {"options": ["A", "B"], "missed": "b"}, "lists B twice"),
        (bandit("AB", payoff=[1, "2 points"]), {}, r"trial 2\): payoff .* leave it empty"),
        (bandit("AB", available_b=0), {}, r"trial 2\): available_b .* B was chosen"),
        (bandit("AB", flag=1), {"available": {"C": "flag"}}, 'unknown option "C"'),
        (bandit("AB").drop(columns="trial"), {}, 'trial = "row"'),
        (bandit("AB").rename(columns={"payoff": "points"}), {}, 'no column "payoff".*points'),
        (bandit("AB", loss=1).rename(columns={"payoff": "reward"}), {}, r"reward or reward - abs\(loss\)"),
        (bandit("AB", subject=1, participant=2).drop(columns="person"), {}, "subject or participant"),
        (bandit("ABAB", block=[1, 1, 2, 2]), {}, 'problem = "block".*problem = false'),
        (bandit("ABAB", problem_id=[1, 1, 2, 2]), {}, 'problem = "problem_id"'),
        (bandit("ABAB", trial=[1, 2, 1, 2]), {}, "trial 1 is also in row 1.*problem = "),
        (bandit("AB"), {"payof": "x"}, 'Did you mean "payoff'),
        (bandit("AB"), {"choice": "chioce"}, 'Did you mean "choice"'),
        (bandit("AB", trial=[1, 5000]), {"gaps": "missed"}, "would make 4,998 missed trials"),
    ],
)
def test_what_is_in_doubt_is_asked(table, mapping, message):
    with pytest.raises(InputError, match=message):
        parse_trials(table, mapping=mapping)


def test_limits(monkeypatch):
    with pytest.raises(LimitError, match="201 options"):
        parse_trials(bandit(range(1, 202)))
    with pytest.raises(LimitError, match="with those in its gaps"):
        parse_trials(bandit("AB", trial=[1, 10**15]), mapping={"gaps": "missed"})
    monkeypatch.setattr(sequence, "MOST_BYTES", 8 * 15)
    with pytest.raises(LimitError, match="with 4 options the most is 3"):
        parse_trials(bandit("ABCD"))


def test_gaps_as_missed_trials(read):
    table = bandit("ABA", trial=[3, 6, 7], arm="hard", rt=[5, 6, 7])
    with pytest.raises(InputError, match=r'trials 4 to 5 are missing.*empty choice.*gaps = "missed"'):
        read(table)
    trials = read(table, gaps="missed")
    assert trials.trial.tolist() == [3, 4, 5, 6, 7]
    assert trials.file_row.tolist() == [0, -1, -1, 1, 2]
    assert trials.choice.tolist() == [0, MISSED, MISSED, 1, 0]
    assert np.isnan(trials.payoffs[1:3]).all()
    written = learning.read_trials(table, mapping={"gaps": "missed"})
    assert set(written["arm"]) == {"hard"}
    assert written["rt"].isna().tolist() == [False, True, True, False, False]


def test_interleaved_problems_have_no_gaps(read):
    table = bandit("ABABABAB", problem=list("xyyxxyxy"))
    assert read(table).trial.tolist() == [1, 4, 5, 7, 2, 3, 6, 8]
    with pytest.raises(InputError, match="trial 5 is missing"):
        read(table.drop(index=4))
    assert read(table.drop(index=4), gaps="missed").file_row.tolist() == [0, 3, -1, 5, 1, 2, 4, 6]
    sessions = pd.concat([table.assign(day=1), table.assign(day=2)], ignore_index=True)
    assert read(sessions, problem=["day", "problem"]).problems == ("1 / x", "1 / y", "2 / x", "2 / y")
    with pytest.raises(InputError, match="gap"):
        read(sessions.drop(index=4), problem=["day", "problem"])


def test_another_block_does_not_hide_a_lost_row(read):
    blocks = pd.concat([bandit("ABAB", block=1).drop(index=1), bandit("ABAB", block=2).drop(index=2)])
    with pytest.raises(InputError, match=r"block 1\): there is a gap, as trial 2 is missing"):
        read(blocks)
    assert read(blocks, gaps="missed").choice.tolist() == [0, MISSED, 0, 1, 0, 1, MISSED, 1]


@pytest.mark.parametrize(("people", "second"), [(5, "ABC"), (1, "CD")])
def test_problems_that_may_differ_in_their_options(read, people, second):
    runs = {"x": "AB", "y": second}
    table = pd.concat(bandit(runs[name], problem=name, person=n) for name in runs for n in range(people))
    with pytest.raises(InputError, match=r'available = "all".*available = "seen"'):
        read(table)
    assert read(table, available="all").available is None
    trials = read(table, available="seen")
    assert trials.available[0].tolist() == [option in "AB" for option in trials.options]
    assert trials.available[-1].tolist() == [option in second for option in trials.options]


def test_options_that_were_passed_over_are_available(read):
    dominated = pd.concat(bandit(name * 2, problem=name, person=n) for name in "AB" for n in range(9))
    assert read(dominated).available is None
    assert read(pd.concat([bandit("AB", problem="x"), bandit("ABC", problem="y")])).available is None
    assert read(bandit("AB", available_a=1, available_b="yes")).available is None


@pytest.mark.parametrize("loss", [[0, -250, None, None], [0, 250, None, None]])
def test_the_layout_of_hbayesdm(read, loss, caplog):
    caplog.set_level("INFO", "choosery")
    table = pd.DataFrame(
        {"subjID": [7, 8, 7, 8], "choice": [1, 2, 2, 1], "gain": [100, 50, 50, None], "loss": loss}
    )
    trials = read(table, trial="row")
    assert trials.trial.tolist() == [1, 2, 1, 2]
    np.testing.assert_array_equal(trials.payoffs, [[100, UNSEEN], [UNSEEN, 50], [UNSEEN, -200], [UNSEEN] * 2])
    assert "read subjID as person, the order of the rows as trial, gain − |loss| as payoff" in caplog.text


def test_a_mapping_file_and_the_other_columns(read, tmp_path):
    table = pd.DataFrame(
        {
            "lab": ["x", "y", "x", "x"],
            "No.": "007",
            "t": [1, 0, 0, -1],
            "key": [1, 0, 0, 1],
            "won": [5, 6, 7, 8],
            "choice": "own",
            "group": ["ill", "well", "ill", "ill"],
        }
    )
    mapping = tmp_path / "mapping.toml"
    mapping.write_text(
        'person = ["lab", "No."]\ntrial = "t + 1"\nchoice = "\'go\' if key == 1 else \'stay\'"\n'
        'payoff = "won / 10"\ngroup = false\nkeep = "t >= 0"\n'
    )
    written = learning.read_trials(table, mapping=mapping)
    assert written["person"].tolist() == ["x / 007", "x / 007", "y / 007"]
    assert written["choice"].tolist() == ["stay", "go", "stay"]
    np.testing.assert_array_equal(written["payoff_stay"], [0.7, UNSEEN, 0.6])
    assert list(written)[6:] == ["lab", "No.", "t", "key", "won", "file_choice", "file_group"]
    assert written["won"].tolist() == [7, 5, 6]
    pd.testing.assert_frame_equal(learning.read_trials(written), written)
    assert parse_trials(table, mapping=mapping).place(0) == "the table, row 3 (lab x, No. 007, t + 1 1)"


@pytest.mark.parametrize(
    ("name", "counts", "first_payoff"),
    [
        ("gershman2018_exp2.csv.gz", (44, 20, 2, 7920), 0),
        ("igt_steingroever2015.csv.gz", (504, 1, 4, 504 * 99), -100),
        ("cpc18_set1.csv", (125, 30, 2, 71250), 3),
    ],
)
def test_public_data_load_unedited(shared, name, counts, first_payoff):
    trials = parse_trials(shared / "data" / name)
    assert (len(trials.people), len(trials.problems), len(trials.options), trials.scored.sum()) == counts
    assert trials.payoffs[0, 0] == first_payoff
