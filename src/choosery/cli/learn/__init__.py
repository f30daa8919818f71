"""``choosery learn``."""

from collections.abc import Callable

from cyclopts import App

from choosery.cli.learn import checks, fitting, simulation

learn = App(
    name="learn",
    help="Learning from experience: fit, simulate and compare I-SAW and its rivals.",
    help_format="plaintext",
)

_COMMANDS: list[Callable[..., int | None]] = [
    fitting.fit,
    fitting.joint,
    fitting.likelihood,
    fitting.predict,
    fitting.report,
    checks.recover,
    checks.compare,
    checks.groups,
    simulation.problems,
    simulation.play,
    simulation.simulate,
    simulation.score,
    simulation.calibrate,
    fitting.otree,
]
for _position, _command in enumerate(_COMMANDS):
    learn.command(_command, sort_key=_position)
