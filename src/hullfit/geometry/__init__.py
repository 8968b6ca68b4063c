"""Simplices, hulls, subspaces and noise."""
