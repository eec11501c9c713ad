"""Usage: python -m scripts.performance DATA_DIR [SECTION...]. Prints Markdown tables. Linux only."""

import os
import sys
import tempfile
from pathlib import Path

from .commands import calls, commands
from .embedding import embedding, text
from .finetuning import finetuning, finetuning_runs
from .heads import heads
from .later_rounds import later_rounds, recent_methods
from .methods import adapters, recognizers, scale
from .photos import photos, sizes
from .pseudo_labelling import pseudo_labelling
from .universal import universal

SECTIONS = (
    embedding,
    photos,
    sizes,
    text,
    finetuning,
    finetuning_runs,
    heads,
    universal,
    pseudo_labelling,
    scale,
    adapters,
    recognizers,
    commands,
    calls,
    later_rounds,
    recent_methods,
)

if __name__ == "__main__":
    by_name = {section.__name__: section for section in SECTIONS}
    if len(sys.argv) < 2 or not by_name.keys() >= set(sys.argv[2:]):
        sys.exit(f"{__doc__} The sections are {', '.join(by_name)}.")
    for name in sys.argv[2:] or by_name:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["OSDA_CACHE"] = str(Path(folder, "cache"))
            by_name[name](Path(sys.argv[1]).resolve(), Path(folder))
