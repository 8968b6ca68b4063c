"""The self-dictionary problems, one file a solver, and their guarantees."""
