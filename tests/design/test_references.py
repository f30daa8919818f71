import pytest

from benchmarks.design_problems import huber_zwerina, ngene_efficient, ngene_interaction
from choosery import evaluate_design, find_design, load_study
from tests.design.plain import quick


@pytest.mark.parametrize(("size", "target"), [("small", 0.4090), ("medium", 0.3445), ("large", 0.2205)])
def test_the_plain_command_meets_the_benchmark_errors(run, shared, size, target):
    study = shared / f"studies/design_{size}.toml"
    found = run("design", study, "--out", "design.csv", "--threads", 1, "--json").json
    scored = run("evaluate", study, "design.csv", "--seed", 5, "--json").json
    assert scored["d_error"] <= target
    assert found["d_error"] == pytest.approx(scored["d_error"], rel=1e-3)
    assert scored["duplicate_tasks"] == 0


@pytest.mark.parametrize(
    ("levels", "tasks", "size", "published"),
    [
        ([3, 3, 3], 9, 1, 0.280),
        ([3, 3, 3], 9, 0, 0.192),
        ([4, 3, 3, 3], 48, 1, 0.142),
        ([4, 3, 3, 3], 48, 0, 0.102),
    ],
)
def test_huber_and_zwerina(levels, tasks, size, published):
    study = huber_zwerina(levels, tasks, size)
    assert round(evaluate_design(study, quick(study)).d_error, 3) <= published


@pytest.mark.parametrize(
    ("study", "file", "effort"), [(ngene_efficient, "efficientdesign", 1), (ngene_interaction, "effcont", 4)]
)
def test_no_worse_than_ngene_under_its_rules(shared, study, file, effort):
    theirs = evaluate_design(study(), shared / f"data/formats/{file}.ngd")
    ours = evaluate_design(study(), find_design(study(), threads=1, effort=effort))
    assert ours.d_error <= theirs.d_error
    assert not ours.problems + theirs.problems
    spread = (
        ours.balance[["in 1", "in 2"]].groupby("attribute").agg(lambda counts: counts.max() - counts.min())
    )
    assert spread.to_numpy().max() <= 1


def test_ngenes_conditions_can_be_stated_and_its_design_obeys_them(shared, tmp_path):
    (tmp_path / "study.toml").write_text("""
        [attributes]
        x1 = { levels = [20, 40, 60, 80] }
        x2 = { levels = [25, 50, 100, 200] }
        x3 = { levels = [0, 25, 50, 100] }
        [design]
        alternatives = 2
        tasks = 12
        blocks = 10
        constraints = [
            "if x2 + x3 > other.x2 + other.x3 then x1 < other.x1",
            "if x2 == other.x2 then x3 != other.x3",
        ]
        [prior]
        x1 = { mean = -0.036, doubt = 0.02 }
        x2 = { mean = -0.0034, doubt = 0.002 }
        x3 = { mean = -0.0049, doubt = 0.003 }
    """)
    study = load_study(tmp_path / "study.toml")
    theirs = evaluate_design(study, shared / "data/formats/bayeffdesignconstr.ngd")
    ours = evaluate_design(study, quick(study))
    assert not theirs.faults["broken_constraints"]
    assert not ours.problems
    assert ours.d_error < theirs.d_error


def test_a_dummy_coded_ngene_design_with_an_opt_out_scores_better_than_chance(shared, tmp_path):
    (tmp_path / "study.toml").write_text("""
        [attributes]
        initiator = { levels = [0, 1, 2], coding = "dummy" }
        funding = { levels = [0, 1, 2], coding = "dummy" }
        damage = { levels = [0, 1] }
        compensation = { levels = [30, 2, 5, 10, 15, 20], coding = "dummy" }
        [alternatives]
        none = { opt_out = true }
        [design]
        alternatives = 2
        tasks = 9
        blocks = 4
        algorithm = "random"
    """)
    study = load_study(tmp_path / "study.toml")
    theirs = evaluate_design(study, shared / "data/formats/bayeff3_newpriors_dummy.ngd")
    assert 0 < theirs.d_error < evaluate_design(study, quick(study)).d_error
