"""AnnData: its matrix as a table, and results in its ``obsm`` and ``uns``."""

import io
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from hullfit.blocks.extras import require
from hullfit.blocks.inputs import is_dask
from hullfit.io.damage import reading
from hullfit.io.tables.table import Table, unique_names


def read_h5ad(path: Path, label: Collection[str], layer: str | None, use_rep: str | None) -> Table:
    """A matrix of an h5ad file, as `as_table` gives it."""
    anndata = require("anndata", "anndata", "Reading h5ad")
    with reading(path, "h5ad"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # old layouts are read well, with a warning an element
        data = anndata.read_h5ad(path)
    if use_rep is not None and layer is not None:
        raise ValueError("Give --use-rep or --layer, not both")
    return as_table(data, label, layer, use_rep)


def as_table(
    data: Any, label: Collection[str] = (), layer: str | None = None, use_rep: str | None = None
) -> Table:
    """X, a layer or an entry of obsm, labelled by obs: its names, its categories and ``label``."""
    key, kind = (layer, "layers") if use_rep in (None, "X") else (use_rep, "obsm")
    if key is not None and key not in (store := getattr(data, kind)):
        raise ValueError(f"adata.{kind} has no {key!r}; it has {[name for name in store if name]}")
    if (X := data.X if key is None else store[key]) is None:
        raise ValueError("The AnnData object has no matrix X; name a layer or a representation")
    X = X.to_memory() if hasattr(X, "to_memory") else X  # a sparse matrix that is on disk
    kinds = data.obs.drop(columns=data.obs.select_dtypes("number").columns.difference(list(label)))
    names = unique_names([data.obs.index.name or "name", *map(str, kinds.columns)])
    series = [data.obs.index, *(kinds.iloc[:, j] for j in range(kinds.shape[1]))]
    labels = [pa.array(cells.astype("string"), pa.string()) for cells in series]
    values = sparse.csr_array(X) if sparse.issparse(X) else X if is_dask(X) else np.asarray(X)
    axes = (f"{key} {j + 1}" for j in range(X.shape[1]))
    columns = unique_names(map(str, data.var_names) if kind == "layers" else axes)
    facts = {"embedding": True} if kind == "obsm" else {}
    return Table(values, columns, dict(zip(names, labels, strict=True)), facts, annotated=data)


def write_h5ad(path: Path, data: Any, key: str, weights: np.ndarray, **entries: Any) -> None:
    """Write an AnnData object with weights in ``obsm["X_" + key]`` and more in ``uns[key]``."""
    import h5py
    from anndata import settings
    from anndata.io import write_elem

    data.obsm[f"X_{key}"], data.uns[key] = weights, entries
    # HDF5 does not recover from a full disk, so it writes to memory.
    with (
        h5py.File(buffer := io.BytesIO(), "w") as file,
        warnings.catch_warnings(action="ignore"),
        settings.override(allow_write_nullable_strings=True),  # as the file that was read had them
    ):
        write_elem(file, "/", data)
    path.write_bytes(buffer.getbuffer())
