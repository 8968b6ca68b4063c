"""The files that ``unmix`` and ``demo`` write, and what they print."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from hullfit.blocks.progress import announce
from hullfit.io.libraries import write_library
from hullfit.io.library import Library
from hullfit.io.maps import map_writer, orthorectify, whole_lines
from hullfit.io.output import write_csv, write_run
from hullfit.report.scene import blank_overview, locate, write_report
from hullfit.report.scene_overview import Overview
from hullfit.unmixing import saved
from hullfit.unmixing.result import Unmixing, columns

_TRACE = 5e-4  # a mean cover that prints as 0.0%
_MANY = 0.02  # of the pixels


def write_results(
    folder: Path, result: Unmixing, command: str, options: Mapping[str, Any]
) -> list[str]:
    """Write every result into a folder, and return a line about each endmember."""
    spectra = Library(result.endmembers, result.names, result.wavelengths)
    write_library(folder / "endmembers.csv", spectra)
    write_library(folder / "endmembers.sli", spectra)
    saved.save(folder / saved.FILE, result)
    if result.count:
        _write_pixels(folder / "pixels.csv", result)
    cubes: list[Any] = [scene.cube for scene in result.scenes]
    homes = [f"{i}-{cube.path.stem}" if result.several else "." for i, cube in enumerate(cubes, 1)]
    overviews = [_write_maps(folder / home, result, i) for i, home in enumerate(homes)]
    _write_cover(folder / "cover.csv", result, overviews)
    announce("Writing the report")
    write_report(folder / "report.html", result, overviews=overviews)

    shares = np.sum([view.total("abundances") for view in overviews], axis=0)
    shares /= shares.sum()
    matches = result.matches or [None] * result.n_endmembers
    write_run(
        folder,
        command,
        options=options,
        decisions=result.decisions,
        scenes=[
            {"file": cube.path.name, "maps": home, "shape": cube.shape, "origin": cube.origin}
            for cube, home in zip(cubes, homes, strict=True)
        ],
        endmembers=[
            {"name": name, "mean_abundance": share, "match": _match_record(match)}
            for name, share, match in zip(result.names, shares, matches, strict=True)
        ],
        count=result.count and vars(result.count),
        pixel_counts=result.pixel_counts,
        dropped_bands={why: np.add(bands, 1) for why, bands in result.dropped_bands.items()},
        notes=result.notes,
    )
    return _summary(result, overviews, shares)


def _summary(result: Unmixing, overviews: list[Overview], shares: np.ndarray) -> list[str]:
    """A line about each endmember that was found, and then what the user should know."""
    leads, decisions = np.sum([view.leads for view in overviews], axis=0), result.decisions
    found = (shares >= _TRACE) | (leads > 0) | bool(result.count)
    matches = result.matches or [None] * result.n_endmembers
    lines = []
    for j in np.flatnonzero(found):
        share, name = f"{shares[j]:6.{1 if shares[j] >= _TRACE else 3}%}", result.names[j]
        lines.append(f"{j + 1:3}  {share}  {name}{_match_remark(name, matches[j])}")
    if absent := int(np.sum(~found)):
        lines.append(f"Given but not found, and listed in cover.csv: {absent}.")
    if total := decisions.get("selected_from"):
        lines.append(f"These were selected from {total:,} spectra.")
    if (factor := decisions.get("endmember_scale", 1)) != 1:
        lines.append(f"The given spectra were multiplied by {factor:g} to match the scene.")
    unexplained = sum(view.unexplained for view in overviews) / max(leads.sum(), 1)
    if unexplained > _MANY:
        lines.append(
            f"The endmembers do not explain {unexplained:.0%} of the pixels: see the misfit."
        )
    return lines


def _write_cover(path: Path, result: Unmixing, overviews: list[Overview]) -> None:
    cubes: list[Any] = [scene.cube for scene in result.scenes]
    pairs, k = list(zip(overviews, cubes, strict=True)), result.n_endmembers
    table = {
        "scene": [cube.path.name for cube in cubes for _ in range(k)],
        "endmember": result.names * len(cubes),
        "mean_cover": np.hstack(
            [view.total("abundances") / (view.used or np.nan) for view, _ in pairs]
        ),
        "area_m2": np.hstack([view.areas(cube) for view, cube in pairs]),
    }
    write_csv(path, table)


def _write_maps(folder: Path, result: Unmixing, number: int) -> Overview:
    """Stream one scene's maps to their files and to the report's overview, in one pass."""
    cube: Any = result.scenes[number].cube
    layers = {"abundances": result.names, "uncertainty": result.names, "residual": ["residual"]}
    if result.shaded:
        layers["brightness"] = ["brightness"]
    folder.mkdir(exist_ok=True)
    overview, writers = blank_overview(result, number), []
    with ExitStack() as files:
        place = cube.crs, cube.transform, cube.gcps, cube.rpcs
        for stem, names in layers.items():
            writer = map_writer(folder / f"{stem}.tif", cube.shape, names, *place)
            writers.append((files.enter_context(writer), columns(result.n_endmembers)[stem]))
        for top, lines in whole_lines(
            result.layers[number], cube.shape[1], f"Mapping {cube.path.name}"
        ):
            overview.add(top, lines)
            for write, part in writers:
                write(top, lines[..., part])
    for stem in layers if cube.location else ():
        orthorectify(folder / f"{stem}.tif", folder / f"{stem}_ortho.tif", cube)
    return overview


def _write_pixels(path: Path, result: Unmixing) -> None:
    table = []
    for j, name in enumerate(result.names):
        for number, row, col in locate(result, j):
            cube: Any = result.scenes[number].cube
            x, y = cube.coordinates(row - cube.origin[0] + 0.5, col - cube.origin[1] + 0.5)
            table.append((name, cube.path.name, row, col, x, y))
    names = "endmember", "scene", "row", "column", "x", "y"
    write_csv(path, [(name, [line[i] for line in table]) for i, name in enumerate(names)])


def _match_record(match: Any) -> dict[str, Any] | None:
    if match is None:
        return None
    keys = "name", "angle", "bands", "overlap", "span"
    candidates = [{key: getattr(one, key) for key in keys} for one in match.candidates]
    return {"name": match.name, "remark": match.remark, "candidates": candidates}


def _match_remark(name: str, match: Any) -> str:
    if match is None:
        return ""
    if match.name is None:
        return f" ({match})"
    if match.name != name:
        return f" (like {match.name}, {match.candidates[0].angle:.1f}°)"
    return f" ({match.candidates[0].angle:.1f}°{match.remark and ': ' + match.remark})"
