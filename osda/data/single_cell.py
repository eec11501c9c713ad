"""AnnData, in a file or in memory: cells by genes, with labels among the annotations."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from osda.core.arrays import Array
from osda.core.errors import InputError, did_you_mean, listing, note
from osda.data.arrays import from_arrays
from osda.data.columns import ColumnChooser, locate
from osda.data.dataset import Dataset, Layout, ReadOptions, Role
from osda.data.expression import Expression, checksum, is_centred
from osda.data.tables import labels_in

# What a file that lacks such a layer keeps in X. It is not so for `unspliced`, say.
_STAGE_OF_X = re.compile("count|raw|umi|log|norm|data", re.IGNORECASE)
_MADE_FROM_PCA = re.compile("pca|umap|tsne|diffmap|harmony|draw_graph", re.IGNORECASE)


def read_h5ad(path: Path, role: Role, options: ReadOptions) -> Dataset:
    return from_anndata(str(path), load_h5ad(path), role, options)


def anndata_for(path: Path | str) -> Any:
    try:
        import anndata
    except ImportError as error:
        raise InputError(f"{path} needs anndata: pip install 'osda-toolkit[h5ad]'") from error
    return anndata


def load_h5ad(path: Path, only_obs: bool = False) -> Any:
    import h5py

    anndata = anndata_for(path)
    try:
        with warnings.catch_warnings(action="ignore"), h5py.File(path) as file:
            if only_obs and "encoding-type" in file["obs"].attrs:
                return anndata.io.read_elem(file["obs"])
            cells = anndata.read_h5ad(path)
    except Exception as error:  # damage can surface as any error of HDF5
        raise InputError(f"{path} is damaged, or is not an AnnData file ({error}).") from error
    return cells.obs if only_obs else cells


def obs_table(obs: pd.DataFrame) -> pd.DataFrame:
    """With the names of the cells as its first column."""
    return obs.reset_index(names=next(name for name in ("id", "obs_id", "obs_names_id") if name not in obs))


def is_anndata(data: Any) -> bool:
    return hasattr(type(data), "obs_names") and hasattr(type(data), "layers")


def from_anndata(name: str, cells: Any, role: Role, options: ReadOptions) -> Dataset:
    obs, label_column, labels = cells.obs, None, None
    if role != "target":
        label_column = ColumnChooser(name, obs, role).label(options.label_column)
        if label_column:
            note(f"{name}: labels in {label_column!r}.")
            labels = labels_in(name, obs[label_column], check=role == "source")
        elif role != "any":
            raise InputError(f"{name}: name the label column with --label-column. Its obs has {listing(obs)}.")
    id_column = locate([options.id_column], obs)[0] if options.id_column else None
    ids = obs[id_column] if id_column else obs.index
    options = replace(options, label_column=label_column, id_column=id_column)
    if role == "truth":
        return replace(from_arrays(name, None, labels, ids), options=options)

    matrices = _matrices(cells.to_memory() if cells.isbacked else cells)
    layer = _layer(name, matrices, options)
    dataset = _dataset(name, cells, layer or "X", matrices, labels, ids)
    may_unscale = options.layout.unscaled if options.layout else not layer
    if may_unscale and _is_scaled(dataset):
        dataset = _before_scaling(dataset, cells, matrices) or dataset
    is_unscaled = dataset.expression is not None and dataset.expression.unit in ("counts", "logs")
    layout = Layout(layer, unscaled=is_unscaled)
    return replace(dataset, options=replace(options, layer=None if layer else options.layer, layout=layout))


def _matrices(cells: Any) -> dict[str, tuple[Any, pd.DataFrame | None]]:
    """The values under each name, with their genes. An embedding has none."""
    matrices: dict[str, tuple[Any, pd.DataFrame | None]] = {
        key: (np.asarray(value) if hasattr(value, "columns") else value, None) for key, value in cells.obsm.items()
    }
    matrices |= {key: (value, cells.var) for key, value in cells.layers.items() if key}
    if cells.raw is not None:
        matrices["raw"] = cells.raw.X, cells.raw.var
    if cells.X is not None:
        matrices["X"] = cells.X, cells.var
    return matrices


def _layer(name: str, matrices: dict[str, Any], options: ReadOptions) -> str | None:
    """The layer that the user named, or ``None`` for X. A source may lack one that its target has, and the reverse."""
    wanted = options.layer or (options.layout and options.layout.layer)
    if wanted in matrices:
        return str(wanted)
    may_lack = not wanted or (_STAGE_OF_X.search(wanted) and not (options.layer and options.layout))
    if "X" not in matrices or not may_lack:
        wanted = wanted or "X"
        raise InputError(
            f"{name} has no {wanted!r}.{did_you_mean(wanted, matrices)} --layer may be {listing(matrices, 20)}."
        )
    if wanted:
        note(f"{name} has no {wanted!r}, so its X is used.")
    return None


def _dataset(name: str, cells: Any, layer: str, matrices: dict[str, Any], labels: Any, ids: Any) -> Dataset:
    X, genes = matrices[layer]
    dataset = from_arrays(name, X, labels, ids)
    if dataset.kind != "array" or not min(dataset.items.shape):
        return dataset
    if genes is None:
        axes = cells.varm.get("PCs") if _MADE_FROM_PCA.search(layer) else None
        fitted = None if axes is None else float(np.abs(np.asarray(axes, dtype=float)[:, :2]).sum())
        X = dataset.items
        return replace(dataset, expression=Expression("embedding", None, None, fitted, checksum(X), is_centred(X)))
    expression = Expression.of(dataset.items, (cells.uns.get("log1p") or {}).get("base"))
    if expression and expression.unit == "scaled" and "std" in genes:
        expression = replace(expression, fitted=float(genes["std"].astype(float).sum()))
    columns, *aliases = _gene_names(genes)
    return replace(dataset, columns=columns, aliases=tuple(aliases), expression=expression)


def _gene_names(genes: pd.DataFrame) -> list[Array]:
    """The index of ``var``, then each of its columns that tells genes apart, as ids and symbols do."""
    from anndata.utils import make_index_unique

    texts = [column for _, column in genes.items() if column.dtype.kind == "O" and column.nunique() > len(genes) / 2]
    with warnings.catch_warnings(action="ignore"):
        return [make_index_unique(pd.Index(list(map(str, names)))).to_numpy(object) for names in (genes.index, *texts)]


def _is_scaled(dataset: Dataset) -> bool:
    found = dataset.expression
    return found is not None and found.unit == "scaled" and bool(found.fitted or found.is_centred)


def _before_scaling(scaled: Dataset, cells: Any, matrices: dict[str, Any]) -> Dataset | None:
    """Counts or log values: from ``raw`` or a layer, or else by undoing the scaling that ``var`` records."""
    candidates = {key: matrices[key] for key in ("raw", *cells.layers) if key in matrices and _STAGE_OF_X.search(key)}
    if {"mean", "std"} <= set(cells.var) and not sparse.issparse(scaled.items) and scaled.items.min() < 0:
        values = scaled.items * cells.var["std"].to_numpy(np.float32) + cells.var["mean"].to_numpy(np.float32)
        values[np.abs(values) < 1e-4] = 0
        candidates["X with its scaling undone"] = values, cells.var
    for key in candidates:
        dataset = _dataset(scaled.name, cells, key, candidates, scaled.labels, scaled.ids)
        if dataset.expression and dataset.expression.unit != "scaled":
            note(f"{scaled.name}: X is scaled to these cells, so the features are from {key}.")
            return dataset
    return None
