"""Reading and writing tables, and the archetypes and select commands."""

import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA, Job


@cache
def _scratch():
    return tempfile.TemporaryDirectory()


def _path(name):
    return Path(_scratch().name, name)


def _frame(n, d):
    import pandas as pd

    rng = np.random.default_rng(0)
    X = rng.dirichlet(np.ones(5), n) @ rng.normal(size=(5, d)) + 0.05 * rng.normal(size=(n, d))
    frame = pd.DataFrame(X.round(6)).add_prefix("x")
    frame.insert(0, "name", [f"sample {i}" for i in range(n)])
    return frame


def _read_csv(n, d, sep=",", decimal="."):
    import pandas as pd
    from pyarrow import csv

    from hullfit.io.tables import read_table

    _frame(n, d).to_csv(path := _path("read.csv"), index=False, sep=sep, decimal=decimal)
    told = {
        "parse_options": csv.ParseOptions(delimiter=sep),
        "convert_options": csv.ConvertOptions(decimal_point=decimal),
    }
    return {
        "hullfit": lambda: read_table(path),
        "pandas": lambda: pd.read_csv(path, sep=sep, decimal=decimal).iloc[:, 1:].to_numpy(),
        "limit": lambda: csv.read_csv(path, **told),
    }


def _read_other(kind, n, d):
    import pandas as pd

    from hullfit.io.tables import read_table

    path = _path("read.xlsx" if kind == "excel" else "read.parquet")
    getattr(_frame(n, d), f"to_{kind}")(path, index=False)
    return {
        "hullfit": lambda: read_table(path),
        "pandas": lambda: getattr(pd, f"read_{kind}")(path).iloc[:, 1:].to_numpy(),
    }


def _write_csv(n, d):
    from hullfit.io.output import write_csv

    frame, path = _frame(n, d), _path("written.csv")
    return {
        "hullfit": lambda: write_csv(path, frame.items()),
        "pandas": lambda: frame.to_csv(path, index=False),
    }


def _python(*arguments):
    line = [sys.executable, *map(str, arguments)]
    return partial(subprocess.run, line, check=True, capture_output=True)


def _command(name, source, *options):
    return _python("-m", "hullfit", name, source, "-o", _path(name), "--overwrite", *options)


def _on_public(name, file, *options):
    return {"hullfit": _command(name, DATA / "tables" / file, *options)}


def _on_generated(name, n, d, dtype=None):
    if dtype:
        np.save(path := _path("table.npy"), _frame(n, d).iloc[:, 1:].to_numpy(dtype))
    else:
        _frame(n, d).to_csv(path := _path("table.csv"), index=False)
    return {"hullfit": _command(name, path)}


def _on_sparse(name, n, d):
    import anndata
    from scipy import sparse

    rng = np.random.default_rng(0)
    rates = rng.gamma(0.1, 0.6, (5, d))
    blocks = [rng.poisson(rng.dirichlet(np.full(5, 0.3), 1000) @ rates) for _ in range(n // 1000)]
    X = sparse.vstack([sparse.csr_matrix(block, dtype=np.float32) for block in blocks])
    anndata.AnnData(X.log1p()).write_h5ad(path := _path("cells.h5ad"))
    return {"hullfit": _command(name, path, "-k", 5)}


def _raw_counts():
    """The command, beside a process that reads the same file and takes its truncated SVD."""
    import anndata
    from scipy import sparse
    from sklearn.decomposition import TruncatedSVD

    rng = np.random.default_rng(0)
    rates = rng.lognormal(-3.2, 1.5, 15_000) * rng.lognormal(0, 0.7, (6, 15_000))
    cells = (
        rng.dirichlet(np.full(6, 0.2), 500) * rng.lognormal(0, 0.4, (500, 1)) for _ in range(10)
    )
    X = sparse.vstack([sparse.csr_matrix(rng.poisson(w @ rates), dtype="f4") for w in cells])
    anndata.AnnData(X).write_h5ad(path := _path("counts.h5ad"))
    script = "import anndata, sklearn.decomposition as d; "
    script += f"d.TruncatedSVD(50).fit(anndata.read_h5ad({str(path)!r}).X)"
    return {
        "hullfit": _command("archetypes", path),
        "the SVD alone": partial(TruncatedSVD(50).fit, X),
        "limit": _python("-c", script),
    }


def _video(repeats, whole):
    """The sample film, played again and again: 360 times make an hour."""
    import av

    from hullfit.io.video import read_video

    with av.open(path := _path("film.mp4"), "w") as film:
        for repeat in range(repeats):
            with av.open(DATA / "video" / "bikes.mp4") as clip:
                source = clip.streams.video[0]
                track = film.streams[0] if repeat else film.add_stream_from_template(source)
                for packet in filter(lambda packet: packet.size, clip.demux(source)):
                    packet.pts += repeat * source.duration
                    packet.dts += repeat * source.duration
                    packet.stream = track
                    film.mux(packet)

    def decode():
        with av.open(path) as film:
            film.streams.video[0].thread_type = "AUTO"
            return sum(1 for _ in film.decode(video=0))

    ours = _command("select", path, "-k", 6) if whole else lambda: read_video(path)
    return {"hullfit": ours, "limit": decode}


JOBS = [
    *(
        Job(f"read_table, CSV, {n:,} x {d:,}", partial(_read_csv, n, d), large=n * d > 10**7)
        for n, d in [(1000, 12), (100_000, 20), (1_000_000, 20), (200, 10_000)]
    ),
    Job("read_table, CSV, decimal commas, 100,000 × 20", partial(_read_csv, 100_000, 20, ";", ",")),
    Job("read_table, Parquet, 100,000 × 20", partial(_read_other, "parquet", 100_000, 20)),
    Job("read_table, xlsx, 5,000 × 20", partial(_read_other, "excel", 5000, 20)),
    Job("write_csv, 100,000 × 10", partial(_write_csv, 100_000, 10)),
    *(
        Job(f"hullfit {name}, {title}", partial(setup, name, *arguments), large=large)
        for name in ("archetypes", "select")
        for title, setup, arguments, large in [
            ("red wine", _on_public, ["winequality-red.csv"], False),
            ("700 cells × 765 genes", _on_public, ["10x_pbmc68k_reduced.h5ad"], False),
            ("CSV, 100,000 × 20", _on_generated, [100_000, 20], False),
            ("float32 .npy, 1,000,000 × 20", _on_generated, [1_000_000, 20, np.float32], True),
            ("sparse h5ad, 20,000 × 2,000", _on_sparse, [20_000, 2000], True),
        ]
    ),
    Job("hullfit archetypes, raw counts, 5,000 × 15,000", _raw_counts),
    Job("read_video, 1 minute", partial(_video, 6, False)),
    Job("hullfit select, 10 s of video", partial(_video, 1, True)),
    Job("hullfit select, 1 hour of video", partial(_video, 360, True), large=True),
]
