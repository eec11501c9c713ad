"""A benchmark's YAML file, checked."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import yaml
from pydantic import Field, NonNegativeInt, ValidationError, WrapValidator, field_validator, model_validator

from osda.contract.settings import Count
from osda.core.errors import InputError, did_you_mean, listing
from osda.data.protocols import Name, Protocol, Section, Split
from osda.data.text_files import open_text
from osda.evaluation.metrics import TITLES

METRICS = {
    "score": "Score",
    **TITLES,
    "h3": "H3",
    "closed_set": "Closed-set accuracy",
    "rejected": "Rejected",
    "share_error": "Share error",
    "covered": "Covered",
}


class Variant(Section):
    """A method with its settings, under the name that the tables give it."""

    method: str
    name: Name
    settings: dict[str, Any] = Field({})
    source_free: bool = False
    finetune: bool = False
    backbone: str | None = None
    image_size: Count | None = None

    @model_validator(mode="before")
    @classmethod
    def _named_after_the_method(cls, keys: object) -> object:
        keys = {"method": keys} if isinstance(keys, str) else keys
        return {"name": keys.get("method"), **keys} if isinstance(keys, dict) else keys

    @field_validator("settings")
    @classmethod
    def _left_to_the_protocol(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if fixed := sorted(settings.keys() & {"random_state", "source_unknown"}):
            raise ValueError(f"the config's seeds and the protocol's classes set {listing(fixed)}")
        return settings


class Breadth(Protocol):
    """A protocol whose domains, classes and rows are drawn from the first of the folders ``sets`` that exists."""

    sets: Annotated[list[str], Field(min_length=1)]
    draws: Count = 6

    @field_validator("sets", mode="before")
    @classmethod
    def _listed(cls, sets: object) -> object:
        return [sets] if isinstance(sets, str) else sets

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        allowed = {"name", "sets", "draws", "methods", "backbone", "image_size", *vars(self.read_options)}
        if extra := sorted(self.model_fields_set - allowed):
            raise ValueError(f"with sets, the domains, classes and rows are drawn, so leave out {listing(extra)}")
        return self


def _of_its_kind(keys: object, as_protocol: Callable[[object], Protocol]) -> Protocol:
    return Breadth.model_validate(keys) if isinstance(keys, dict) and "sets" in keys else as_protocol(keys)


class Config(Section):
    protocols: Annotated[list[Annotated[Protocol, WrapValidator(_of_its_kind)]], Field(min_length=1)]
    methods: Annotated[list[Variant], Field(min_length=1)]
    seeds: list[NonNegativeInt] = Field([0, 1, 2], min_length=1)
    metrics: list[str] = Field(["score", "os", "os_star", "unk", "share_error"], min_length=1)
    keep_answers: bool = False

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        methods = [variant.name for variant in self.methods]
        protocols = [protocol.name for protocol in self.protocols]
        lists: dict[str, list[Any]] = {"methods": methods, "protocols": protocols, "seeds": self.seeds}
        for key, names in (lists | {"metrics": self.metrics}).items():
            if twice := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"{key} has {listing(twice)} more than once; each needs its own name")
        check_names("metric", self.metrics, list(METRICS))
        for protocol in self.protocols:
            check_names("method", protocol.methods or [], methods)
        return self


def check_names(kind: str, names: list[str], choices: list[str]) -> None:
    for name in names:
        if name not in choices:
            raise InputError(
                f"There is no {kind} {name!r}.{did_you_mean(name, choices)} Choose from {listing(choices, 20)}."
            )


def read_config(path: Path) -> Config:
    keys = _read_yaml(path)
    if isinstance(keys.get("protocols"), list):
        keys["protocols"] = [_extended(protocol, [path]) for protocol in keys["protocols"]]
    try:
        return Config.model_validate(keys)
    except ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        place, reason = faults[0]["loc"], faults[0]["msg"].removeprefix("Value error, ").rstrip(".")
        if faults[0]["type"] == "extra_forbidden":
            allowed = [key for section in (Config, Variant, Breadth, Split) for key in section.model_fields]
            reason = f"no such key here.{did_you_mean(str(place[-1]), set(allowed) - {place[-1]})}"
        if faults[0]["type"] == "string_pattern_mismatch":
            reason = "a name starts with a letter or a digit, and goes on with those, spaces and _.,:+=()/-"
        where = ".".join(map(str, place))
        raise InputError(
            f"{path}: {where + ': ' if where else ''}{reason}{'' if reason[-1] in '.?' else '.'}"
        ) from None


def _extended(protocol: Any, files: list[Path]) -> Any:
    """A protocol's own keys, over those of the file that it ``extends``."""
    if not isinstance(protocol, dict) or "extends" not in protocol:
        return protocol
    own = dict(protocol)
    parent = (files[-1].parent / str(own.pop("extends"))).resolve()
    if parent in files:
        raise InputError(f"{parent} extends itself.")
    inherited = _extended(_read_yaml(parent), [*files, parent])
    replaced = {"splits", "random_splits", *Split.model_fields} if own.keys() & {"splits", "random_splits"} else set()
    return {key: value for key, value in inherited.items() if key not in replaced} | own


class _Loader(yaml.SafeLoader):
    """Leaves classes such as ``no``, ``007`` and ``2024-01-31`` as text, and reads ``1e-3`` as a number."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]


for _tag, _pattern in {
    "null": r"null|~|",
    "bool": r"[Tt]rue|[Ff]alse",
    "int": r"-?(0|[1-9]\d*)",
    "float": r"-?(\d*\.\d+|\d+(?=[eE]))([eE][-+]?\d+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)


def _read_yaml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path.")
    try:
        with open_text(path) as file:
            keys = yaml.load(file, _Loader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(keys, dict):
        raise InputError(f"{path} must hold keys and values, such as `protocols:` and `methods:`.")
    return keys
