"""Ctrl-C, SIGTERM and a closed terminal all unwind the stack, so that work cleans up after it."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Stopped(KeyboardInterrupt):
    """A signal asked the program to end."""

    def __init__(self, number: int) -> None:
        self.signal = number


@contextmanager
def stop_on_signals() -> Iterator[None]:
    """Raise ``Stopped`` on a signal, whatever the code that it lands in makes of that."""
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        if not isinstance(sys.exception(), Stopped):  # a second press must not cut a clean-up short
            raise Stopped(number)

    def try_again(lost: Any) -> None:
        # Exceptions cannot leave a callback from C, and Numba's compiler runs many of those.
        if not isinstance(lost.exc_value, Stopped):
            return former_hook(lost)
        timer = threading.Timer(0.02, signal.raise_signal, [lost.exc_value.signal])
        timer.daemon = True
        return timer.start()

    numbers = [getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP")]
    wanted = [n for n in numbers if n and signal.getsignal(n) != signal.SIG_IGN]  # as by nohup
    former = {number: signal.signal(number, stop) for number in wanted}
    former_hook, sys.unraisablehook = sys.unraisablehook, try_again
    try:
        yield
    except Exception:
        if received:  # an interrupted import, for one, raises an error of its own
            raise Stopped(received[0]) from None
        raise
    finally:
        sys.unraisablehook = former_hook
        for number, handler in former.items():
            signal.signal(number, handler)
