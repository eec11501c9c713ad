"""Open-set domain adaptation: name each target item or mark it unknown, and say how much is new."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from osda.core.version import __version__ as __version__

if TYPE_CHECKING:
    from osda import testing as testing
    from osda.contract.estimator import OpenSetEstimator as OpenSetEstimator
    from osda.contract.estimator import parameters as parameters
    from osda.contract.pipeline import make_pipeline as make_pipeline
    from osda.contract.registry import create as create
    from osda.contract.registry import methods as methods
    from osda.contract.registry import register as register
    from osda.contract.scores import Scores as Scores
    from osda.contract.training_data import TrainingData as TrainingData
    from osda.core.errors import DriftWarning as DriftWarning
    from osda.core.errors import InputError as InputError
    from osda.core.errors import OsdaWarning as OsdaWarning
    from osda.evaluation.audit import Audit as Audit
    from osda.evaluation.discovery import h3_score as h3_score
    from osda.evaluation.metrics import Evaluation as Evaluation
    from osda.evaluation.metrics import evaluate as evaluate
    from osda.model.model import Model as Model
    from osda.model.model import load as load
    from osda.recognizers.softmax import Softmax as Softmax
    from osda.workflows.adapt import adapt as adapt
    from osda.workflows.benchmark.runner import benchmark as benchmark
    from osda.workflows.benchmark.tables.command import table as table
    from osda.workflows.demo import demo as demo
    from osda.workflows.embed import embed as embed
    from osda.workflows.evaluate import evaluate_run as evaluate_run
    from osda.workflows.export import export as export
    from osda.workflows.selection import Selection as Selection
    from osda.workflows.selection import select as select
    from osda.workflows.train import train as train
    from osda_adapters.ati import ATI as ATI
    from osda_adapters.dance import DANCE as DANCE
    from osda_adapters.glc import GLC as GLC
    from osda_adapters.graph_anchors import GraphAnchors as GraphAnchors
    from osda_adapters.kase import KASE as KASE
    from osda_adapters.lacu_svm import LACUSVM as LACUSVM
    from osda_adapters.lead import LEAD as LEAD
    from osda_adapters.mlnet import MLNet as MLNet
    from osda_adapters.osbp import OSBP as OSBP
    from osda_adapters.oslpp import OSLPP as OSLPP
    from osda_adapters.ovanet import OVANet as OVANet
    from osda_adapters.partial_ot import PartialOT as PartialOT
    from osda_adapters.sta import STA as STA
    from osda_adapters.uniot import UniOT as UniOT

# Names resolve on first use, so that importing osda loads no heavy library.
_HOMES = {
    "Audit": "evaluation.audit",
    "DriftWarning": "core.errors",
    "Evaluation": "evaluation.metrics",
    "InputError": "core.errors",
    "Model": "model.model",
    "OpenSetEstimator": "contract.estimator",
    "OsdaWarning": "core.errors",
    "Scores": "contract.scores",
    "Selection": "workflows.selection",
    "TrainingData": "contract.training_data",
    "adapt": "workflows.adapt",
    "benchmark": "workflows.benchmark.runner",
    "create": "contract.registry",
    "demo": "workflows.demo",
    "embed": "workflows.embed",
    "evaluate": "evaluation.metrics",
    "evaluate_run": "workflows.evaluate",
    "export": "workflows.export",
    "h3_score": "evaluation.discovery",
    "load": "model.model",
    "make_pipeline": "contract.pipeline",
    "methods": "contract.registry",
    "parameters": "contract.estimator",
    "register": "contract.registry",
    "select": "workflows.selection",
    "table": "workflows.benchmark.tables.command",
    "train": "workflows.train",
}


def __getattr__(name: str) -> Any:
    if name in ("registry", "testing"):
        return import_module(f"osda.{name}")
    if name in _HOMES:
        return getattr(import_module(f"osda.{_HOMES[name]}"), name)
    registry = import_module("osda.contract.registry")
    if name in (by_class := registry.names_by_class()):
        return registry.method_class(by_class[name])
    raise AttributeError(f"module 'osda' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *import_module("osda.contract.registry").names_by_class(), "testing", "__version__"])
