import numpy as np
import pytest

from choosery.io.answers.choices import choices_table
from validation.likelihood_people import TASTES, answered, study_with


@pytest.fixture(scope="session")
def study():
    return study_with(complexity=["tradeoffs"], common=["complexity"])


@pytest.fixture(scope="session")
def answers(study):
    """120 people in two groups who also differ within them, with a common effect of complexity."""
    rng = np.random.default_rng(1)
    tastes = TASTES * np.array([[2, 0.5, 1], [0.5, 2, 1]])[rng.integers(2, size=120)] + rng.normal(
        0, 0.3, (120, 3)
    )
    return choices_table(study.experiment, answered(study, np.column_stack([tastes, [-0.4] * 120]), 10, rng))


@pytest.fixture
def files(run, study, answers):
    """The study and its answers, in the folder where commands run."""
    from choosery.io.study_file import write_study

    write_study(study, "study.toml")
    answers.to_csv("choices.csv", index=False)
    return "study.toml", "choices.csv"
