"""Array to mask. Methods are pure functions: they touch no file and know nothing of batches."""

import pkgutil
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

from ridgeseg.errors import RidgesegError

if TYPE_CHECKING:
    from ridgeseg.methods.protocol import Method

ENTRY_POINTS = "ridgeseg.methods"
METHODS = {
    "blocknet": "ridgeseg.methods.blocknet:METHOD",
    "linear": "ridgeseg.methods.linear:METHOD",
    "pixel": "ridgeseg.methods.pixel:METHOD",
    "mcmc": "ridgeseg.methods.mcmc:PLAIN",
    "mcmc-ga": "ridgeseg.methods.mcmc:GENETIC",
}

MethodChoice: TypeAlias = str | Callable[..., Any]  # a name, MODULE:FUNCTION, or the function itself


def find_method(choice: MethodChoice) -> "Method":
    """The method that a user named or handed over."""
    from ridgeseg.methods.custom import method_from

    return _named(choice) if isinstance(choice, str) else method_from(choice)


@cache
def _named(name: str) -> "Method":
    from ridgeseg.methods.custom import method_from

    reference = reference_of(name)
    try:
        found = pkgutil.resolve_name(reference)
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise RidgesegError(f"cannot load the method {name!r}: {type(error).__name__}: {error}") from error
    return method_from(found, name)


def reference_of(name: str) -> str:
    """MODULE:NAME for a shipped method, one that another package registers, or such a reference."""
    if ":" in name:
        return name
    if name in METHODS:
        return METHODS[name]
    from importlib.metadata import entry_points  # slow, so only when it is needed

    registered = {point.name: point.value for point in entry_points(group=ENTRY_POINTS)}
    if name not in registered:
        raise RidgesegError(
            f"unknown method {name!r}; choose from {', '.join([*METHODS, *registered])}, "
            "or give your own as MODULE:FUNCTION"
        )
    return registered[name]
