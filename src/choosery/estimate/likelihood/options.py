"""The options and limits that the likelihood methods share."""

from typing import Literal, get_args

import numpy as np

from choosery.core.study import Study
from choosery.core.tasks import Choices
from choosery.errors import LimitError, unknown_name

Errors = Literal["classical", "robust", "clustered"]
MOST_STARTS = 1000
MOST_PARAMETERS = 1000


def check_size(study: Study, parameters: int, remedy: str) -> None:
    if parameters > MOST_PARAMETERS:
        raise LimitError(
            f"{study.source}: this method would estimate {parameters} parameters; the limit is "
            f"{MOST_PARAMETERS}. {remedy}"
        )


def check_errors(errors: str | None) -> None:
    if errors not in (None, *(kinds := get_args(Errors))):
        raise unknown_name("errors", "kind of standard error", errors, kinds)


def default_errors(choices: Choices, joint: bool) -> Errors:
    """Sandwich errors where weights, or repeated answers that are not modelled jointly, call for them."""
    if not joint and 1 < len(choices.people) < len(choices):
        return "clustered"
    return "robust" if np.ptp(choices.weight) > 0 else "classical"
