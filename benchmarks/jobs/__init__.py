"""Each module lists its timing jobs in ``JOBS``."""
