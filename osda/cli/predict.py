from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import osda
from osda.cli import options
from osda.core.errors import InputError
from osda.core.processes import is_main_process
from osda.core.storage.outputs import OutputFile


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model.osda file.")],
    data: Annotated[Path, Argument(metavar="DATA", help="Items of the kind that the model was fitted on.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The file to write: .csv, .tsv, .parquet, .xlsx, .jsonl or .h5ad.")
    ] = None,
    join: options.Join = False,
    sort_into: options.SortInto = None,
    threshold: options.Threshold = None,
    label_column: options.LabelColumn = None,
    id_column: options.IdColumn = None,
    text_column: options.TextColumn = None,
    layer: options.Layer = None,
    device: options.Device = None,
    force: options.Force = False,
) -> None:
    """Label more data with a saved model."""
    keywords = options.as_keywords(locals(), "model")
    if out is None and (join or sort_into is None):
        raise InputError("Name the file to write with --out FILE.")
    if out:
        from osda.data.writing.formats import SUFFIXES

        OutputFile(out, SUFFIXES)  # refuses a wrong extension before a large model is opened
    loaded = osda.load(model)
    predictions = loaded.predict(**keywords)
    if not is_main_process():
        return
    n_unknown = (predictions["label"] == loaded.method.unknown_label_).sum()
    print(f"{n_unknown:,} of {len(predictions):,} items are unknown. Wrote {out or sort_into}")
