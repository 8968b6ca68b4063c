"""The ``hullfit`` command, also run by ``python -m hullfit``."""

import gc

from hullfit.cli import main


def run() -> int:
    """Run the command in a process of its own."""
    # Searching the objects that imports make for cycles took a fifth of a small job's time.
    gc.set_threshold(1_000_000)
    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    raise SystemExit(run())
