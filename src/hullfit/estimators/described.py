"""What is enriched near the components of a table."""

import numpy as np

from hullfit.archetypes.enrichment import Enriched, enrichment
from hullfit.geometry.counts import are_counts, normalise
from hullfit.io.tables.annotated import as_table
from hullfit.io.tables.table import Table


def describe(table: Table, weights: np.ndarray) -> Enriched:
    """Test the labels, and the columns or, if those are an embedding, the genes behind it."""
    X, columns = table.values, table.columns
    if table.facts.get("embedding") and table.annotated.X is not None:
        genes = as_table(table.annotated)
        X, columns = genes.values, genes.columns
        X = normalise(X).values if are_counts(X) else X
    return enrichment(weights, X, columns, table.labels)
