from pathlib import Path
from typing import Annotated

from typer import Argument

import osda
from osda.cli import options
from osda.storage.atomic import check_output


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model.osda file.")],
    data: Annotated[Path, Argument(metavar="DATA", help="Items of the kind that the model was fitted on.")],
    out: options.OutFile,
    threshold: options.Threshold = None,
    device: options.Device = None,
) -> None:
    """Label more data with a saved model."""
    from osda.storage.predictions import write_predictions

    check_output(out, model, data)
    loaded = osda.load(model)
    predictions = loaded.predict(data, threshold=threshold, device=device)
    write_predictions(predictions, out)
    n_unknown = (predictions["label"] == loaded.method.unknown_label_).sum()
    print(f"{n_unknown:,} of {len(predictions):,} items are unknown. Wrote {out}")
