"""Archetypes of an AnnData object, stored in it as scanpy's tools store their results."""

from typing import Any

import numpy as np

from hullfit.estimators.archetypal import ArchetypalAnalysis


def annotate_archetypes(
    adata: Any,
    n_components: int | str = "auto",
    *,
    use_rep: str | None = None,
    layer: str | None = None,
    key_added: str = "archetypes",
    **options: Any,
) -> ArchetypalAnalysis:
    """Fit archetypes to the observations of ``adata``, and store the results in it.

    ``obsm["X_archetypes"]`` gets the weights and ``obsm["archetypes_recipes"]`` each observation's
    share in each archetype. ``uns["archetypes"]`` gets ``components`` in the fitted columns,
    ``explained_variance_ratio``, ``params`` and, if the number was chosen, ``error_path``.

    Parameters
    ----------
    adata : AnnData
    n_components : int or "auto"
    use_rep : str, optional
        A key of ``obsm`` to fit in place of ``X``, such as "X_pca".
    layer : str, optional
        A layer to fit in place of ``X``.
    key_added : str
        Replaces "archetypes" in the keys.
    **options
        For `ArchetypalAnalysis`.

    Returns
    -------
    ArchetypalAnalysis
        The fitted model.
    """
    model = ArchetypalAnalysis(n_components, **options).fit(_matrix(adata, use_rep, layer))
    adata.obsm[f"X_{key_added}"] = np.asarray(model.weights_)
    adata.obsm[f"{key_added}_recipes"] = model.recipes_.T.toarray()
    settings = {**model.get_params(), "use_rep": use_rep, "layer": layer}
    adata.uns[key_added] = {
        "components": model.components_,
        "explained_variance_ratio": model.explained_variance_ratio_,
        "params": {key: v for key, v in settings.items() if isinstance(v, str | int | float)},
        **({} if model.error_path_ is None else {"error_path": model.error_path_}),
    }
    return model


def _matrix(adata: Any, use_rep: str | None, layer: str | None) -> Any:
    if use_rep is not None and layer is not None:
        raise ValueError("Give use_rep or layer, not both")
    key, kind = (layer, "layers") if use_rep in (None, "X") else (use_rep, "obsm")
    if key is not None and key not in (store := getattr(adata, kind)):
        raise ValueError(f"adata.{kind} has no {key!r}; it has {list(store)}")
    if (X := adata.X if key is None else store[key]) is None:
        raise ValueError("adata.X is empty; name a layer or use_rep")
    return X.to_memory() if hasattr(X, "to_memory") else X  # a sparse matrix that is on disk
