"""``choosery learn``."""

from collections.abc import Callable

from cyclopts import App

from choosery.cli import learn_checks, learn_fit, learn_simulate

learn = App(
    name="learn", help="Learning from experience: fit, simulate and test I-SAW.", help_format="plaintext"
)

_COMMANDS: list[Callable[..., int | None]] = [
    learn_fit.fit,
    learn_fit.joint,
    learn_fit.likelihood,
    learn_fit.predict,
    learn_fit.report,
    learn_checks.recover,
    learn_checks.compare,
    learn_checks.groups,
    learn_simulate.problems,
    learn_simulate.play,
    learn_simulate.simulate,
    learn_simulate.score,
    learn_simulate.calibrate,
    learn_fit.otree,
]
for _position, _command in enumerate(_COMMANDS):
    learn.command(_command, sort_key=_position)
