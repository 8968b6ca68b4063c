"""Draw the manual's chart from the rows that ``python -m benchmarks`` prints.

python -m benchmarks "real " "beside SPAMS" "unmix, (Samson|Jasper)" | python -m benchmarks.chart
"""

import re
import sys
from pathlib import Path

from hullfit.plots.style import FAINT, colour, new_figure, tidy

FAMILIES = {
    "Abundances, against SPAMS": r"simplex_lstsq real (\w+) .*(, k = \d+)",
    "Archetypes, against SPAMS": r"archetypes beside SPAMS: (.*)",
    "Endmembers and maps, against N-FINDR": r"unmix, (Samson|Jasper)",
}


def main() -> None:
    """A bar for each job on real data: the quickest peer's time over ours."""
    cells = [[cell.strip() for cell in line.split("|")] for line in sys.stdin if "**" in line]
    figure = new_figure(7.5, 6)
    axes = figure.add_subplot(xlabel="the quickest peer's time over hullfit's", xlim=(0, 8.5))
    names = []
    for number, (family, pattern) in enumerate(FAMILIES.items()):
        jobs = [(re.fullmatch(pattern, row[1]), row[4]) for row in cells]
        jobs = [("".join(name.groups()), peers) for name, peers in jobs if name]
        ratios = [float(re.search(r"\*\*([\d.]+)x", peers)[1]) for _, peers in jobs]
        places = range(len(names), len(names) + len(jobs))
        axes.bar_label(
            axes.barh(places, ratios, 0.7, color=colour(number), label=family), fmt=" %.1f"
        )
        names += [name for name, _ in jobs]
    axes.axvline(1, color=FAINT, lw=1, ls="--")
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    figure.legend(frameon=False, loc="outside upper center", ncols=2, fontsize=9)
    tidy(axes)
    figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "speed.png", dpi=110)


if __name__ == "__main__":
    main()
