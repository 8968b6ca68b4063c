"""The hyperspectral pipeline."""
