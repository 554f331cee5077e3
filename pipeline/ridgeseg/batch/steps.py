"""A graph's tasks as plain data, so that one graph serves a laptop and a cluster."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from ridgeseg.batch.guard import Supervisor
from ridgeseg.batch.processes import Pool


class Step(NamedTuple):
    """`function(*arguments, *the results of needs)`, in a worker process.

    A step that `supervises` runs in Dask's own thread, and gets a `Supervisor` as its first argument.
    """

    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    needs: tuple[str, ...] = ()
    supervises: bool = False


Graph: TypeAlias = dict[str, Step]


class Reply(NamedTuple):
    """What a task gives back."""

    value: Any
    printed: str  # by its worker processes, for the log


def perform(pool: Pool, timeout: float, step: Step, *needed: Reply) -> Reply:
    """What every Dask task does."""
    supervisor, arguments = Supervisor(pool, timeout), (*step.arguments, *(reply.value for reply in needed))
    value = (
        step.function(supervisor, *arguments)
        if step.supervises
        else supervisor.call(step.function, *arguments)
    )
    return Reply(value, "".join(supervisor.printed))
