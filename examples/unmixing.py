"""Unmix a generated scene, and draw the picture at the top of the README.

Run ``python examples/unmixing.py PICTURE.png``.
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import hullfit
from hullfit.datasets import make_scene
from hullfit.plots.style import colour, tidy


def main(picture):
    truth = make_scene((120, 160), 5, shading=0.3, rare=0.005, n_spikes=5)
    found = hullfit.unmix(truth.cube)

    figure = Figure(figsize=(10, 4.6), layout="constrained")
    above, below = figure.subfigures(2, height_ratios=[1.7, 1])
    scene, spectra = above.subplots(1, 2, width_ratios=[1, 1.8])
    bands = truth.cube[..., [150, 60, 10]]
    low, high = np.percentile(bands, [1, 99], axis=(0, 1))
    scene.imshow(np.clip((bands - low) / (high - low), 0, 1))
    scene.set_title("The scene, in false colour", loc="left")
    scene.set_axis_off()
    spectra.set_title(f"The {found.n_endmembers} materials found (dashed: the truth)", loc="left")
    spectra.set(xlabel="wavelength (nm)", ylabel="reflectance")
    tidy(spectra)
    for j, axes in enumerate(below.subplots(1, found.n_endmembers)):
        spectra.plot(truth.wavelengths, found.endmembers[j], color=colour(j), linewidth=2)
        axes.imshow(found.abundances[..., j], vmin=0, vmax=1)
        axes.set_title(f"Abundance {j + 1}", color=colour(j), loc="left")
        axes.set_axis_off()
    spectra.plot(truth.wavelengths, truth.endmembers.T, "k--", linewidth=0.7)
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    main(sys.argv[1])
