"""Array to mask. Methods are pure functions: they touch no file and know nothing of batches."""

from dataclasses import fields
from typing import Any, NamedTuple

from ridgeseg.errors import RidgesegError
from ridgeseg.methods.parameters import ChainParameters, GeneticParameters


class Method(NamedTuple):
    """`module` has `decide(image, model)`, or `decide(image, parameters, seed)` if it has parameters."""

    module: str
    effort: float  # rough seconds per megabyte of pixels; it only sizes shards
    parameters: type[ChainParameters] | None = None


METHODS = {
    "blocknet": Method("blocknet", 0.011),
    "linear": Method("linear", 0.006),
    "pixel": Method("pixel", 0.012),
    "mcmc": Method("mcmc", 0.05, ChainParameters),
    "mcmc-ga": Method("mcmc", 0.02, GeneticParameters),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise RidgesegError(f"unknown method {name!r}; choose from {', '.join(METHODS)}")
    return METHODS[name]


def parameters_for(method: str, values: dict[str, Any]) -> ChainParameters | None:
    kind = method_named(method).parameters
    known = [field.name for field in fields(kind)] if kind else []
    for name in values:
        if name not in known:
            raise RidgesegError(f"unknown parameter {name!r}; {method} takes {', '.join(known) or 'none'}")
    return kind(**values) if kind else None
