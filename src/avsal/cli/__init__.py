"""The `avsal` command. Commands parse, call and print."""

import gc
import logging
import signal
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from avsal.cli import commands, rendering
from avsal.cli.evaluate import evaluate
from avsal.cli.progress import NoticeHandler
from avsal.cli.weights import weights
from avsal.core.errors import AvsalError, notices
from avsal.version import __version__

app = App(
    name="avsal",
    help="Predict where people look in a video with sound.",
    help_format="plaintext",
    version=__version__,
    default_parameter=Parameter(negative=(), show_default=lambda value: str(value) if value else None),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_COMMANDS: tuple[Callable[..., int | None], ...] = (
    rendering.demo, commands.predict, commands.fuse, commands.speakers, evaluate, weights,
    rendering.overlay, rendering.report, rendering.reframe, commands.batch, commands.models,
)  # fmt: skip
for position, command in enumerate(_COMMANDS):
    app.command(command, sort_key=position)


def script() -> int:
    """`main` as a whole process."""
    # Imports make many objects and no garbage, so collecting often, or at exit, is waste.
    gc.set_threshold(50_000)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = main()
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    # As an exception, a polite kill unwinds the stack, which removes partial files.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    handler, level = NoticeHandler(), notices.level
    notices.addHandler(handler)
    notices.setLevel(logging.INFO)
    try:
        return app(arguments, exit_on_error=False, print_error=False) or 0
    except CycloptsError as error:
        return _fail(f"{error} See --help.", 2)
    except AvsalError as error:
        return _fail(str(error), 1)
    except OSError as error:
        return _fail(f"{error.filename or 'a file'}: {error.strerror}; check that it is there and may be used", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    finally:
        notices.removeHandler(handler)
        notices.setLevel(level)
        signal.signal(signal.SIGTERM, earlier)


def _fail(message: str, status: int) -> int:
    print("avsal:", " ".join(message.splitlines()), file=sys.stderr)
    return status
