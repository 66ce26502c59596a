"""The commands, in the order of `avsal --help`."""

from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from avsal.cli import commands, rendering
from avsal.cli.evaluate import evaluate
from avsal.cli.fit import fit
from avsal.cli.progress import fail, showing_notices
from avsal.cli.reframe import batch, reframe
from avsal.cli.study import study
from avsal.cli.weights import weights
from avsal.version import __version__

BAD_USAGE = 2  # the exit status

app = App(
    name="avsal",
    help="Predict where people look in a video with sound.",
    help_format="plaintext",
    version=__version__,
    default_parameter=Parameter(negative=(), show_default=lambda value: str(value) if value else None),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_COMMANDS: list[Callable[..., int | None]] = [
    rendering.demo,
    commands.predict,
    commands.fuse,
    commands.speakers,
    commands.shots,
    evaluate,
    weights,
    fit,
    study,
    rendering.overlay,
    rendering.report,
    reframe,
    batch,
    commands.models,
]
for position, command in enumerate(_COMMANDS):
    app.command(command, sort_key=position)


def run(arguments: Sequence[str] | None) -> int:
    """Parse and call, and return the exit status."""
    try:
        with showing_notices():
            return app(arguments, exit_on_error=False, print_error=False) or 0
    except CycloptsError as error:
        return fail(f"{error} See --help.", BAD_USAGE)
