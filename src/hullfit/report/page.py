"""A report is one HTML file that needs no other file, no script and no network.

A template extends base.html, fills its blocks ``title``, ``lead`` and ``content``, and draws on
the macros in parts.html. All text is escaped.
"""

import base64
import io
import math
import warnings
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from hullfit import __version__
from hullfit.plots.style import colour


def data_uri(content: bytes, kind: str) -> str:
    """An image of a kind such as ``png``, as an address that holds it."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _figure_uri(figure: Figure) -> str:
    """A figure as SVG. The browser sets its text, in any script that it has a font for."""
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "hullfit"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
    return data_uri(buffer.getvalue(), "svg+xml")


def _number(value: float, digits: int = 4) -> str:
    if value is None or math.isnan(value):
        return "–"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:.{digits}g}"


def write_page(path: Path, template: str, /, **context: Any) -> None:
    """Fill one of the templates and write it."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hullfit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        figure_uri=_figure_uri,
        number=_number,
        thousands="{:,}".format,
        percent=lambda share, digits=1: "–" if math.isnan(share) else f"{share:z.{digits}%}",
    )
    environment.globals.update(version=__version__, colour=colour, zip=zip)
    page = environment.get_template(template).render(context)
    path.write_text(page, encoding="utf-8", errors="replace")
