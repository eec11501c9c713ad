"""The names of the methods. The toolkit reaches a method only through here."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeVar

from osda.core.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from osda.contract.estimator import OpenSetEstimator

Method = TypeVar("Method", bound="type[OpenSetEstimator]")

DEFAULT_METHOD = "graph-anchors"

# Each name's class, and the version of its settings and state. To change those, see `osda.core.storage.migrations`.
_BUILT_IN = {
    "graph-anchors": ("osda_adapters.graph_anchors:GraphAnchors", 2),
    "ati": ("osda_adapters.ati:ATI", 3),
    "sta": ("osda_adapters.sta:STA", 1),
    "lacu-svm": ("osda_adapters.lacu_svm:LACUSVM", 2),
    "osbp": ("osda_adapters.osbp:OSBP", 1),
    "kase": ("osda_adapters.kase:KASE", 1),
    "partial-ot": ("osda_adapters.partial_ot:PartialOT", 2),
    "oslpp": ("osda_adapters.oslpp:OSLPP", 1),
    "glc": ("osda_adapters.glc:GLC", 1),
    "lead": ("osda_adapters.lead:LEAD", 1),
    "ovanet": ("osda_adapters.ovanet:OVANet", 1),
    "dance": ("osda_adapters.dance:DANCE", 1),
    "mlnet": ("osda_adapters.mlnet:MLNet", 1),
    "uniot": ("osda_adapters.uniot:UniOT", 1),
    "softmax": ("osda.recognizers.softmax:Softmax", 1),
    "one-vs-set": ("osda.recognizers.classical.svms.one_vs_set:OneVsSet", 1),
    "best-fitting-hyperplanes": (
        "osda.recognizers.classical.svms.best_fitting_hyperplanes:BestFittingHyperplanes",
        1,
    ),
    "wsvm": ("osda.recognizers.classical.svms.wsvm:WSVM", 2),
    "pisvm": ("osda.recognizers.classical.svms.pisvm:PISVM", 2),
    "specialized-svm": ("osda.recognizers.classical.svms.specialized_svm:SpecializedSVM", 2),
    "possvm": ("osda.recognizers.classical.svms.possvm:POSSVM", 2),
    "cbssvm": ("osda.recognizers.classical.svms.cbssvm:CBSSVM", 2),
    "one-class-svm": ("osda.recognizers.classical.svms.one_class_svm:OneClassSVM", 2),
    "nno": ("osda.recognizers.classical.prototypes.nno:NNO", 1),
    "online-nno": ("osda.recognizers.classical.prototypes.online_nno:OnlineNNO", 1),
    "ncc": ("osda.recognizers.classical.prototypes.ncc:NCC", 1),
    "rfse": ("osda.recognizers.classical.prototypes.rfse:RFSE", 1),
    "osnn": ("osda.recognizers.classical.neighbours.osnn:OSNN", 1),
    "evm": ("osda.recognizers.classical.neighbours.evm:EVM", 1),
    "gpd": ("osda.recognizers.classical.neighbours.gpd:GPD", 1),
    "gev": ("osda.recognizers.classical.neighbours.gev:GEV", 1),
    "srosr": ("osda.recognizers.classical.srosr:SROSR", 1),
    "asg": ("osda.recognizers.classical.asg.method:ASG", 2),
    "wisard": ("osda.recognizers.classical.wisard:WiSARD", 1),
    "breaking-ties": ("osda.recognizers.neural.scores.breaking_ties:BreakingTies", 1),
    "max-logit": ("osda.recognizers.neural.scores.max_logit:MaxLogit", 1),
    "energy": ("osda.recognizers.neural.scores.energy:Energy", 1),
    "mahalanobis": ("osda.recognizers.neural.scores.mahalanobis:Mahalanobis", 1),
    "knn": ("osda.recognizers.neural.scores.knn:KNN", 1),
    "vim": ("osda.recognizers.neural.scores.vim:ViM", 1),
    "openmax": ("osda.recognizers.neural.scores.openmax:OpenMax", 1),
    "medoid-openmax": ("osda.recognizers.neural.scores.medoid_openmax:MedoidOpenMax", 1),
    "outlier-ensemble": ("osda.recognizers.neural.scores.outlier_ensemble:OutlierEnsemble", 1),
    "cool": ("osda.recognizers.neural.heads.cool:COOL", 1),
    "background": ("osda.recognizers.neural.heads.background:Background", 1),
    "entropic": ("osda.recognizers.neural.heads.entropic:Entropic", 1),
    "objectosphere": ("osda.recognizers.neural.heads.objectosphere:Objectosphere", 1),
    "ii-loss": ("osda.recognizers.neural.heads.ii_loss:IILoss", 1),
    "doc": ("osda.recognizers.neural.heads.doc:DOC", 1),
    "class-discovery": ("osda.recognizers.neural.heads.class_discovery:ClassDiscovery", 1),
    "crosr": ("osda.recognizers.neural.reconstruction.crosr:CROSR", 1),
    "mlosr": ("osda.recognizers.neural.reconstruction.mlosr:MLOSR", 1),
    "c2ae": ("osda.recognizers.neural.reconstruction.c2ae:C2AE", 1),
    "g-openmax": ("osda.recognizers.neural.generated.g_openmax:GOpenMax", 1),
    "osrci": ("osda.recognizers.neural.generated.osrci:OSRCI", 1),
    "fake-unknowns": ("osda.recognizers.neural.generated.fake_unknowns:FakeUnknowns", 1),
    "open-gan": ("osda.recognizers.neural.generated.open_gan:OpenGAN", 1),
}
_registered: "dict[str, type[OpenSetEstimator]]" = {}


def register(name: str) -> Callable[[Method], Method]:
    """A class decorator that makes a method available by name, and its models storable."""

    def add(method: Method) -> Method:
        if name in _BUILT_IN:
            raise InputError(f"{name!r} is the name of a built-in method. Register yours under another name.")
        _registered[name] = method
        return method

    return add


def methods() -> list[str]:
    """The name of every method: built in, installed under the ``osda.methods`` entry points, or registered."""
    return list({**_paths(), **_registered})


def create(name: str = DEFAULT_METHOD, /, **settings: Any) -> "OpenSetEstimator":
    """A new method, by its name or as ``module:Class``."""
    method = method_class(name)()
    allowed = method.get_params(deep=False)
    for key in settings:
        if key not in allowed:
            raise InputError(
                f"{name} has no setting {key!r}.{did_you_mean(key, allowed)} Its settings are {', '.join(allowed)}."
            )
    method.set_params(**settings)
    return method


def method_class(name: str) -> "type[OpenSetEstimator]":
    if name in _registered:
        return _registered[name]
    path = name if ":" in name else _paths().get(name)
    if path is None:
        raise InputError(f"There is no method {name!r}.{did_you_mean(name, methods())} `osda methods` lists them.")
    try:
        found: type[OpenSetEstimator] = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"The method {name!r} cannot be imported: {error}") from error
    return found


def describe(name: str) -> dict[str, Any]:
    """What a method declares about itself, and its default settings."""
    method = method_class(name)
    needs = {"target": method.needs_target, "source unknowns": method.needs_source_unknowns}
    return {
        "name": name,
        "default": name == DEFAULT_METHOD,
        "summary": " ".join((method.__doc__ or "").strip().split("\n\n")[0].split()),
        "reads": list(method.reads),
        "needs": [need for need, is_needed in needs.items() if is_needed],
        "keeps_source_rows": method.keeps_source_rows,
        "settings": method().get_params(deep=False),
    }


def name_of(method: "OpenSetEstimator") -> str | None:
    """The name under which a method's class is known, if it has one."""
    cls = type(method)
    for name, registered in _registered.items():
        if registered is cls:
            return name
    for name, path in _paths().items():
        if path.endswith(f":{cls.__name__}") and method_class(name) is cls:
            return name
    return None


def state_version(name: str) -> tuple[str, int]:
    """The method whose migrations apply to this one, and its version. One that extends a built-in method follows it."""
    by_class = names_by_class()
    for base in method_class(name).__mro__:
        if (built_in := by_class.get(base.__name__)) and method_class(built_in) is base:
            return built_in, _BUILT_IN[built_in][1]
    return name, 1


def methods_in(package: str) -> list[str]:
    """The methods whose classes lie in ``package``, found without importing them."""
    return [name for name, path in _paths().items() if path.startswith(f"{package}.")]


def names_by_class() -> dict[str, str]:
    """Built-in names, keyed by the class name that ``osda`` exports."""
    return {path.partition(":")[2]: name for name, (path, _) in _BUILT_IN.items()}


@cache
def _paths() -> dict[str, str]:
    installed = {point.name: point.value for point in entry_points(group="osda.methods")}
    built_in = {name: path for name, (path, _) in _BUILT_IN.items()}
    return built_in | {name: path for name, path in installed.items() if name not in _BUILT_IN}
