"""Libraries fail on a damaged file in many ways; users should meet only one."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def reading(path: object, kind: str) -> Iterator[None]:
    """Around another library's reader, turn any failure into a ValueError that names the file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or error
        raise ValueError(f"Cannot read {path} as {kind}: {cause}") from error
