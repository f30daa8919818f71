"""``[adaptive]``: how a sequential design chooses each task."""

from typing import Literal

from pydantic import Field

from choosery.core.settings.section import Section


class AdaptiveSettings(Section):
    criterion: Literal["variance", "d-error"] = "variance"
    """Each task lowers the expected posterior variance of the person's tastes as far as it can or, as
    published, their D-error."""
    draws: int | None = Field(None, ge=64, le=65_536, multiple_of=16)
    """Posterior draws behind each choice of task. Default: 512 for the variance, 128 for the D-error."""
    learn_prior: bool = True
    """In the web survey, refit the prior from finished respondents as fieldwork goes on."""
