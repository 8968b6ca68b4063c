"""Long work says what it is doing, to whoever listens. By default nobody does."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[str, int, int | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listen(listener: Listener) -> Iterator[None]:
    """Call ``listener(label, done, total)`` as the work in this context advances."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def printer() -> Listener:
    """A listener that writes each new label to standard error."""
    last = ""

    def show(label: str, done: int, total: int | None) -> None:
        nonlocal last
        if label != last:
            print(last := label, file=sys.stderr, flush=True)

    return show


def announce(label: str, done: int = 0, total: int | None = None) -> None:
    """Say what is being done now. An empty label says nothing."""
    if label and (listener := _listener.get()):
        listener(label, done, total)


def track(items: Iterable[Item], label: str, total: int | None) -> Iterator[Item]:
    """Yield ``items``, announcing each."""
    announce(label, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        announce(label, done, total)
