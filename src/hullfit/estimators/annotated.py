"""Archetypes of an AnnData object, stored in it as scanpy's tools store their results."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from hullfit.estimators.archetypal import ArchetypalAnalysis
from hullfit.estimators.described import describe
from hullfit.geometry.counts import NORMALISED, are_counts, normalise
from hullfit.io.tables.annotated import as_table


def annotate_archetypes(
    adata: Any,
    n_components: int | str = "auto",
    *,
    use_rep: str | None = None,
    layer: str | None = None,
    conic: bool | None = None,
    key_added: str = "archetypes",
    **options: Any,
) -> ArchetypalAnalysis:
    """Fit archetypes to the observations of ``adata``, and store the results in it.

    ``obsm["X_archetypes"]`` gets the weights and ``obsm["archetypes_recipes"]`` each observation's
    share in each archetype. ``uns["archetypes"]`` gets ``components`` in the fitted columns,
    ``explained_variance_ratio``, ``params``, the genes and labels near each archetype as
    ``enrichment`` and, if the number was chosen, ``error_path``.

    Parameters
    ----------
    adata : AnnData
    n_components : int or "auto"
    use_rep : str, optional
        A key of ``obsm`` to fit in place of ``X``, such as "X_pca".
    layer : str, optional
        A layer to fit in place of ``X``.
    conic : bool, optional
        Bring every row to one total first. By default that is done to counts whose totals vary.
    key_added : str
        Replaces "archetypes" in the keys.
    **options
        For `ArchetypalAnalysis`.

    Returns
    -------
    ArchetypalAnalysis
        The fitted model. If the rows were normalised, it takes rows at the same total.
    """
    from pandas import DataFrame  # which comes with anndata

    if use_rep is not None and layer is not None:
        raise ValueError("Give use_rep or layer, not both")
    table = as_table(adata, layer=layer, use_rep=use_rep)
    X, masses = table.values, None
    if conic := are_counts(X) if conic is None else conic:
        X, total, factors, _ = normalise(X)
        masses = np.isfinite(factors) if np.isnan(factors).any() else None
        warnings.warn(
            NORMALISED.format(total) + " conic=False fits them as they are.", stacklevel=2
        )
    model = ArchetypalAnalysis(n_components, **options).fit(X, sample_weight=masses)
    weights = np.array(model.weights_)
    weights[[] if masses is None else ~masses] = np.nan
    adata.obsm[f"X_{key_added}"] = weights
    adata.obsm[f"{key_added}_recipes"] = model.recipes_.T.toarray()
    settings = {**model.get_params(), "use_rep": use_rep, "layer": layer, "conic": conic}
    adata.uns[key_added] = {
        "components": model.components_,
        "explained_variance_ratio": model.explained_variance_ratio_,
        "params": {key: v for key, v in settings.items() if isinstance(v, str | int | float)},
        "enrichment": DataFrame(describe(replace(table, values=X), weights)._asdict()),
        **({} if model.error_path_ is None else {"error_path": model.error_path_}),
    }
    return model
