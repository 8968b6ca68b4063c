"""What was masked, scaled or dropped, as sentences."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from hullfit.unmixing.result import Unmixing

_PIXELS = {
    "masked": "Pixels outside the mask",
    "no data": "Pixels with no data",
    "fill": "Pixels with an undeclared fill value in every band",
}


def describe(result: "Unmixing") -> list[str]:
    """The reader's notes on the files, then the pipeline's own."""
    cubes = [scene.cube for scene in result.scenes if scene.cube is not None]
    notes = list(dict.fromkeys(note for cube in cubes for note in cube.notes))
    for kind, subject in _PIXELS.items():
        if n := result.pixel_counts[kind]:
            notes.append(f"{subject}, left blank in the maps: {n:,}.")
    for reason, bands in result.dropped_bands.items():
        notes.append(f"Bands left out as {reason}, counting from 1: {_runs(bands)}.")
    decisions = result.decisions
    if n := decisions.get("outliers", 0):
        notes.append(f"Saturated, spiked or lone pixels, mapped but not used as endmembers: {n:,}.")
    if (factor := decisions.get("endmember_scale", 1)) != 1:
        notes.append(f"The given endmembers were multiplied by {factor:g} to match the scene.")
    if decisions.get("extrapolated"):
        notes.append("No pixel is pure, so the endmembers were extrapolated to enclose the pixels.")
    if result.shaded:
        notes.append("Each pixel has a brightness of its own, apart from its abundances.")
    return notes


def _runs(bands: list[int]) -> str:
    runs = np.split(np.add(bands, 1), np.flatnonzero(np.diff(bands) > 1) + 1)
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)
