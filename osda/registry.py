"""The names of the methods. The toolkit reaches a method only through here."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeVar

from osda import recognizers
from osda.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from osda.contract.estimator import OpenSetEstimator

Method = TypeVar("Method", bound="type[OpenSetEstimator]")

DEFAULT_METHOD = "graph-anchors"

_BUILT_IN = {
    "graph-anchors": "osda_adapters.graph_anchors:GraphAnchors",
    "ati": "osda_adapters.ati:ATI",
    "sta": "osda_adapters.sta:STA",
    "lacu-svm": "osda_adapters.lacu_svm:LACUSVM",
    "osbp": "osda_adapters.osbp:OSBP",
    "kase": "osda_adapters.kase:KASE",
    "partial-ot": "osda_adapters.partial_ot:PartialOT",
    **recognizers.METHODS,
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


def names_by_class() -> dict[str, str]:
    """Built-in names, keyed by the class name that ``osda`` exports."""
    return {path.partition(":")[2]: name for name, path in _BUILT_IN.items()}


@cache
def _paths() -> dict[str, str]:
    installed = {point.name: point.value for point in entry_points(group="osda.methods")}
    return _BUILT_IN | {name: path for name, path in installed.items() if name not in _BUILT_IN}
