"""Rows that stay on a Dask cluster. Workers read their own parts and return summaries."""

from fitline.sources.cluster.arrays import open_arrays
from fitline.sources.cluster.tables import ClusterRows, open_rows

__all__ = ["ClusterRows", "open_arrays", "open_rows"]
