"""Options that several commands share."""

import csv
import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from osda.core.errors import InputError

Method = Annotated[str, Option(metavar="NAME", help="See `osda methods`.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting of the method. Repeatable.")
]
Backbone = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="A timm or sentence-transformers name, a folder or 'pixels'. [default: DINOv2-small, or MiniLM for text]",
    ),
]
ImageSize = Annotated[int | None, Option(metavar="N", help="The side of the square that the backbone sees, in pixels.")]
Checkpoint = Annotated[
    Path | None, Option(metavar="FILE", help="Your weights for the timm or torchvision architecture in --backbone.")
]
Mean = Annotated[str | None, Option(metavar="M", help="The mean that images are normalised by: 0.5 or 0.48,0.46,0.41.")]
Std = Annotated[str | None, Option(metavar="S", help="The deviation that images are normalised by, as for --mean.")]
Finetune = Annotated[bool, Option("--finetune", help="Train the backbone too.")]
Known = Annotated[str | None, Option(metavar="LIST", help="The known classes, separated by commas.")]
SourceUnknown = Annotated[str | None, Option(metavar="LIST", help="Source classes that are examples of unknowns.")]
Threshold = Annotated[
    float | None, Option(metavar="T", help="Items whose unknown_score is above T are unknown. Lower rejects more.")
]
LabelColumn = Annotated[str | None, Option(metavar="NAME", help="The column of labels.")]
IdColumn = Annotated[str | None, Option(metavar="NAME", help="The column of ids.")]
TextColumn = Annotated[str | None, Option(metavar="NAME", help="The column of text to embed.")]
Layer = Annotated[
    str | None,
    Option(metavar="NAME", help="The features: an array of .npz or .mat; 'raw', a layer or an obsm key of .h5ad."),
]
Seed = Annotated[int | None, Option(metavar="N", min=0, help="The random seed. [default: 0]")]
Device = Annotated[str | None, Option(metavar="D", help="cpu, cuda, cuda:1 or mps. [default: the fastest]")]
OutFile = Annotated[Path, Option(metavar="FILE", help="The file to write.")]
Join = Annotated[
    bool, Option("--join", help="Write a copy of your table or AnnData, with the answers as columns named osda_...")
]
SortInto = Annotated[
    Path | None, Option(metavar="DIR", help="Copy the images into a folder for each label and each group.")
]
Force = Annotated[bool, Option("--force", help="Replace files that osda did not write, or that have changed since.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def as_keywords(options: dict[str, Any], *others: str) -> dict[str, Any]:
    """The options that were given, less ``others``, for the function whose keywords have the same names."""
    return {name: _parsed(name, value) for name, value in options.items() if value is not None and name not in others}


def _parsed(name: str, value: Any) -> Any:
    if name in ("known", "source_unknown", "ignore"):  # a name that holds a comma goes in double quotes
        return [part.strip() for part in next(csv.reader([value], skipinitialspace=True), []) if part.strip()]
    if name in ("mean", "std"):
        try:
            return [float(part) for part in value.replace(",", " ").split()]
        except ValueError:
            raise InputError(f"--{name} takes numbers separated by commas, not {value!r}.") from None
    return parse_settings(value) if name == "settings" else value


def parse_settings(pairs: list[str] | None) -> dict[str, Any]:
    """Each value is JSON if it can be, and text otherwise."""
    settings = {}
    for pair in pairs or []:
        key, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {pair!r}.")
        try:
            settings[key] = json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
        except ValueError:
            settings[key] = float(text) if text.replace(".", "", 1).isdecimal() else text
    return settings
