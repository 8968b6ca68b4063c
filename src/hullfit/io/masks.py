"""Masks that say which pixels of a scene to use."""

from pathlib import Path

import numpy as np

from hullfit.io.cube import Cube
from hullfit.io.damage import reading
from hullfit.io.scenes import read_cube


def read_mask(path: Path, scene: Cube) -> np.ndarray:
    """True where a one-band raster or a .npy file on the scene's grid is neither 0 nor no-data."""
    if path.suffix.lower() == ".npy":
        with reading(path, "a NumPy array"):
            values = np.load(path, allow_pickle=False).astype(np.float32)
    else:
        mask = read_cube(path)
        if mask.shape[2] != 1:
            raise ValueError(f"The mask {path} has {mask.shape[2]} bands; it must have one")
        if mask.shape[:2] == scene.shape[:2] and not _aligned(mask, scene):
            raise ValueError(f"The mask {path} lies elsewhere on the map than {scene.path.name}")
        values = mask.read()[..., 0]
    if values.shape != scene.shape[:2]:
        raise ValueError(
            f"The mask {path} has {' x '.join(map(str, values.shape))} pixels, "
            f"but {scene.path.name} has {scene.shape[0]} x {scene.shape[1]}"
        )
    return (values != 0) & ~np.isnan(values)


def _aligned(mask: Cube, scene: Cube) -> bool:
    """Whether opposite corners agree to within a pixel, if both are on a map."""
    if mask.transform is None or scene.transform is None or scene.transform.is_degenerate:
        return True
    corners, onto = [(0, 0), (scene.shape[1], scene.shape[0])], ~scene.transform * mask.transform
    return np.allclose([onto * corner for corner in corners], corners, rtol=0, atol=0.99)
