"""One print within a file: what its header says, and a way to get its pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from ridgeseg.arrays import Grey, Mask, Size
from ridgeseg.errors import BadImage

MAX_PIXELS = 100_000_000  # a ten-print card at 1000 ppi has 64 million
CM_PER_INCH = 2.54


class Pixels(NamedTuple):
    grey: Grey
    opaque: Mask | None = None  # None when nothing is transparent


@dataclass(slots=True)
class Record:
    format: str
    size: Size | None  # upright; None when the header is unreadable
    decode: Callable[[], Pixels]
    dpi: float | None = None  # as tagged, plausible or not
    number: int | None = None  # from 1, in a container
    finger_position: int | None = None
    latent: bool = False
    impression_type: int | None = None  # the ANSI/NIST code

    @classmethod
    def unreadable(cls, format: str, error: Exception, number: int | None = None) -> "Record":
        """Stands in for a damaged print, so that the others in its container can go on."""

        def fail() -> NoReturn:
            raise error

        return cls(format, None, fail, number=number)

    def read(self) -> Pixels:
        if self.size is not None:
            check_size(self.size)
        try:
            return self.decode()
        except (BadImage, MemoryError):
            raise
        except Exception as error:  # decoders raise anything, bare Exception included
            raise damaged(self.format, error) from error


def damaged(format: str, error: Exception) -> BadImage:
    return BadImage(f"damaged or truncated {format} data: {error}")


def check_size(size: Size) -> None:
    height, width = size
    if height * width > MAX_PIXELS:
        raise BadImage(f"{width}x{height} is over the limit of {MAX_PIXELS:,} pixels")
    if height < 1 or width < 1:
        raise BadImage(f"the image has no pixels ({width}x{height})")


def square_dpi(across: float, down: float, per_inch: float = 1) -> float | None:
    """One resolution for both axes, or None when they disagree."""
    return across * per_inch if across > 0 and abs(across - down) <= 0.02 * across else None
