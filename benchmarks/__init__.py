"""Timings beside the peers, and the experiments that the docs quote."""
