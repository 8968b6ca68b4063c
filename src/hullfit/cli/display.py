"""What a command shows on standard error while it works: progress, compiling and warnings."""

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event

from hullfit.blocks.progress import Listener, listen

_LOG_INTERVAL = 10.0  # seconds between lines of progress, where there is no terminal


def _say(message: object) -> None:
    print(f"hullfit: {message}", file=sys.stderr, flush=True)


class _CompileNotice(event.Listener):
    """Numba sends this event only for a function that is not in its cache."""

    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            _say("compiling for this machine; later runs skip this")

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def _bar() -> Iterator[Listener]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=None)

        def show(label: str, done: int, total: int | None) -> None:
            bar.tasks[0].total = total  # ``update`` cannot set it back to unknown
            bar.update(task, description=label)
            bar.tasks[0].completed, bar.tasks[0].finished_time = done, None

        yield show


@contextmanager
def _log() -> Iterator[Listener]:
    last = time.monotonic()

    def show(label: str, done: int, total: int | None) -> None:
        nonlocal last
        if time.monotonic() - last > _LOG_INTERVAL:
            last = time.monotonic()
            _say(f"{label}: {done / total:.0%}" if total else label)

    yield show


@contextmanager
def show_progress() -> Iterator[None]:
    """Show a bar on a terminal, or an occasional line in a log, and each warning as one line."""
    with (
        _bar() if sys.stderr.isatty() else _log() as show,
        listen(show),
        event.install_listener("numba:compile", _CompileNotice()),
        warnings.catch_warnings(),
    ):
        for kind in (DeprecationWarning, PendingDeprecationWarning, FutureWarning):
            warnings.simplefilter("ignore", kind)  # they are meant for programmers
        warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
        yield
