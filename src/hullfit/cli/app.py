"""The entry point: the list of commands, and how each kind of failure ends."""

import functools
import re
import sys
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

from hullfit import __version__
from hullfit.cli.apply import apply
from hullfit.cli.archetypes import archetypes
from hullfit.cli.demo import demo
from hullfit.cli.select import select
from hullfit.cli.unmix import unmix

# Plain help, because loading Rich to draw it takes longer than all the rest.
app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"hullfit {__version__}")
        raise typer.Exit


@app.callback()
def _hullfit(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find the pure things in mixed data: endmembers, archetypes and key frames.

    Start with: hullfit demo -o demo
    """


def _supervised(command: Callable[..., str | None]) -> Callable[..., None]:
    """Give a command a progress display, a clean stop, and one line for a user's mistake."""

    @functools.wraps(command)
    def run(**options: Any) -> None:
        from hullfit.cli.signals import Stopped, stop_on_signals

        try:
            with stop_on_signals():
                from hullfit.cli.display import show_progress

                with show_progress():
                    summary = command(**options)
        except Stopped as stop:
            typer.echo("hullfit: stopped", err=True)
            raise typer.Exit(128 + stop.signal) from None
        except (ValueError, OSError, MemoryError, ModuleNotFoundError) as error:
            _complain(_describe(error))
            raise typer.Exit(1) from None
        if summary:
            typer.echo(_printable(summary))

    return run


for _command in (demo, unmix, archetypes, select, apply):
    app.command()(_supervised(_command))


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}"
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return re.sub(r"\bn_(components|endmembers)=(?=\d)", "-k ", str(error))


def _printable(text: str) -> str:
    """Text from users' files, without control codes or characters that the terminal lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    shown = "".join(c if c.isprintable() or c == "\n" else " " for c in text)
    return shown.encode(encoding, "replace").decode(encoding)


def _complain(message: str) -> None:
    typer.echo(f"hullfit: error: {_printable(' '.join(message.split()))}", err=True)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        return app(arguments or ["--help"], prog_name="hullfit", standalone_mode=False) or 0
    except Exception as error:
        # Usage errors come from Click, which newer versions of Typer keep to themselves.
        if not hasattr(error, "format_message"):
            raise
        command = context.command_path if (context := getattr(error, "ctx", None)) else "hullfit"
        _complain(f"{error.format_message()} (see '{command} --help')")
        return 2
