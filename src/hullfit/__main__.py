"""``python -m hullfit`` is the ``hullfit`` command."""

from hullfit.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
