"""Parameters of the Markov chain methods, kept apart so that checking them does not load numba."""

from dataclasses import dataclass

from ridgeseg.errors import RidgesegError

LIMITS = {
    "iterations": (0, 1_000_000),
    "step": (0.001, 100),
    "temperature": (1e-9, 100),
    "patience": (0, 1_000_000),
    "points": (16, 1024),
    "ring_width": (4, 100),
    "compactness": (0, 100),
    "arcs": (2, 48),
    "splices": (1, 4096),
}


@dataclass(frozen=True)
class ChainParameters:
    """For `mcmc`. Lengths are in pixels at 500 dpi."""

    iterations: int = 1000
    step: float = 0.5
    temperature: float = 0.001
    patience: int = 50  # the chain stops after more refusals in a row than this
    points: int = 64
    ring_width: float = 26.0
    compactness: float = 4.0  # weight against ragged curves; the paper has none

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            low, high = LIMITS[name]
            whole = isinstance(getattr(type(self), name), int)
            if type(value) not in ((int,) if whole else (int, float)) or not low <= value <= high:
                kind = "a whole number" if whole else "a number"
                raise RidgesegError(f"parameter {name} must be {kind} from {low} to {high}, not {value!r}")


@dataclass(frozen=True)
class GeneticParameters(ChainParameters):
    """For `mcmc-ga`."""

    iterations: int = 60
    step: float = 3.0
    arcs: int = 12
    splices: int = 16
