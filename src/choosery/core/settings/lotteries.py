"""``[lotteries]`` and ``[bonus]``: a repeated-choice experiment on the survey's pages, and what it pays."""

import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from choosery.core.settings.section import Name, Section

MOST_TRIALS = 10_000
"""For one person, over all problems."""
MOST_POINTS = 10**9
SHAPING = ("file", "trials", "feedback", "feedback_from")
"""The keys that make the problems."""


class LotterySettings(Section):
    """Makes the study a repeated-choice experiment, which has no attributes, design or model."""

    file: str
    """The table of problems, relative to the study file: problem, option, payoff and probability."""
    trials: int | None = Field(default=None, ge=2, le=MOST_TRIALS)
    """For every problem, in place of the table's column. Without either, 100."""
    feedback: Literal["full", "partial", "none"] | None = None
    """Likewise: whether a trial shows every option's payoff, the chosen one's, or none. Default: full."""
    feedback_from: int | None = Field(default=None, ge=1, le=MOST_TRIALS)
    """Likewise: the first trial of a problem that shows any payoff. Default: 1."""
    shuffle_problems: bool = True
    """Give each person the problems in a random order, and not in the table's."""
    describe: bool = False
    """List each option's payoffs and their chances under its button."""
    labels: dict[str, str] = Field(default_factory=dict)
    """The text on each option's button. Default: none."""
    show_total: bool = True
    """Show the running total of the points that the person has seen."""
    keys: tuple[Name, ...] = tuple("1234567890")
    """The letters or digits that press the buttons, in the order of the screen. An empty list gives none."""
    pause: float = Field(0.25, ge=0, le=10)
    """Seconds for which the buttons rest after a choice, so that a double click is one choice."""

    @field_validator("keys")
    @classmethod
    def _check_keys(cls, keys: tuple[str, ...]) -> tuple[str, ...]:
        lowered = tuple(key.lower() for key in keys)
        if len(set(lowered)) < len(keys) or not all(re.fullmatch("[a-z0-9]", key) for key in lowered):
            raise ValueError('give each letter from a to z or digit at most once, as in ["f", "j"].')
        return lowered


class BonusSettings(Section):
    """Turns a person's points over all trials into money."""

    per_point: float = Field(gt=0, le=MOST_POINTS)
    """The money for one point."""
    unit: str
    """The currency, as in "£{}" or "{} €"."""
    endowment: float = Field(0, ge=0, le=MOST_POINTS)
    """The points that everybody starts with."""
    minimum: float = Field(0, ge=0, le=MOST_POINTS)
    """The least bonus, in money."""
    maximum: float | None = Field(default=None, gt=0, le=MOST_POINTS)
    """The greatest bonus, in money."""
    decimals: int = Field(2, ge=0, le=4)
    """The bonus is rounded to this many."""

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.maximum is not None and self.maximum < self.minimum:
            raise ValueError("its minimum is above its maximum. Swap them.")
        return self
