from pathlib import Path
from typing import Annotated

from typer import Argument

import osda
from osda.cli import options


def embed(
    data: Annotated[Path, Argument(metavar="DATA", help="Images, or a table with a column of text.")],
    out: options.OutFile,
    backbone: options.Backbone = None,
    image_size: options.ImageSize = None,
    label_column: options.LabelColumn = None,
    id_column: options.IdColumn = None,
    text_column: options.TextColumn = None,
    device: options.Device = None,
) -> None:
    """Write features, ids and any labels to an .npz file."""
    columns = {"label_column": label_column, "id_column": id_column, "text_column": text_column}
    arrays = osda.embed(data, out=out, backbone=backbone, image_size=image_size, device=device, **columns)
    n_items, n_features = arrays["X"].shape
    print(f"Wrote {n_items:,} rows of {n_features:,} features to {out}")
