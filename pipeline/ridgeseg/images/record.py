"""One print within a file: what its header says, and a way to get its pixels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, NoReturn

import cv2

from ridgeseg.arrays import Grey, Mask, Size
from ridgeseg.errors import BadImage

MAX_PIXELS = 100_000_000  # a ten-print card at 1000 ppi has 64 million
CM_PER_INCH = 2.54
MOST_ON_A_CARD = 20  # ten fingers, four slaps and the palms
NEARLY_SQUARE = 1.1  # ridges vary by more than this, so such pixels are left as they are
MOST_OBLONG = 4.1
LEAST_SCANNED_DPI = 97  # software writes 1, 72 or 96 when it does not know; a coarse fax has 98


class Pixels(NamedTuple):
    """A decoded image. All three arrays are (height, width) uint8."""

    grey: Grey  # laid over white
    opaque: Mask | None = None  # the outline of a picture that was cut out; None if it was not
    alpha: Grey | None = None  # None when nothing is transparent

    def each(self, change: Callable[[Grey], Grey]) -> "Pixels":
        """These pixels with the same change of geometry made to each array."""
        grey, opaque, alpha = self
        return Pixels(change(grey), *(None if array is None else change(array) for array in (opaque, alpha)))


class Density(NamedTuple):
    """Pixels per inch along the rows and down the columns, as a file states them."""

    across: float
    down: float


@dataclass(frozen=True, slots=True)
class Record:
    """One image in a file. Nothing is decoded until `read` is called."""

    format: str
    size: Size | None  # upright, in square pixels; None when the header is unreadable
    decode: Callable[[], Pixels]
    dpi: float | None = None  # as the file states it, true or not
    number: int | None = None  # from 1, in a container
    finger_position: int | None = None  # the ANSI/NIST code, palms and soles included
    latent: bool = False
    impression_type: int | None = None  # the ANSI/NIST code
    stored_size: Size | None = None  # set when the stored pixels are not square, so that `size` differs
    load_decoder: Callable[[], None] | None = None  # does in advance what would slow the first `read`

    @classmethod
    def unreadable(cls, format: str, error: Exception, number: int | None = None) -> "Record":
        """Stands in for a damaged print, so that the others in its container can go on."""

        def fail() -> NoReturn:
            raise error

        return cls(format, None, fail, number=number)

    def with_density(self, density: Density | None) -> "Record":
        """With a stated resolution. Pixels that are not square will be enlarged along their coarser axis."""
        if density is None or not all(0 < value < float("inf") for value in density):
            return self
        coarse, fine = sorted(density)
        is_oblong = fine > NEARLY_SQUARE * coarse
        if is_oblong and (coarse < LEAST_SCANNED_DPI or fine > MOST_OBLONG * coarse):
            return self  # no scanner has such pixels
        dpi = round(float(fine), 1)  # PNG and BMP can only store 200 dpi as 199.9996
        stored = self.stored_size or self.size
        if not is_oblong or stored is None:
            return replace(self, dpi=dpi, size=stored, stored_size=None)
        size = round(stored[0] * fine / density.down), round(stored[1] * fine / density.across)
        return replace(self, dpi=dpi, size=size, stored_size=stored)

    def read(self) -> Pixels:
        """The image as upright 8-bit grey. Raises `BadImage`, naming the cause."""
        size = self.size
        if size is not None:
            check_size(size)
        try:
            pixels = self.decode()
        except (BadImage, MemoryError):
            raise
        except Exception as error:  # decoders raise anything, bare Exception included
            raise damaged(self.format, error) from error
        if size is None or self.stored_size is None:
            return pixels
        grey, opaque, alpha = pixels.each(lambda array: cv2.resize(array, size[::-1]))
        if opaque is not None:
            opaque = cv2.threshold(opaque, 127, 255, cv2.THRESH_BINARY)[1]
        return Pixels(grey, opaque, alpha)


def damaged(format: str, error: Exception) -> BadImage:
    """The error for a file that its parser or decoder gave up on."""
    return BadImage(f"damaged or truncated {format} data: {error}")


def lost_records(format: str, count: int, error: Exception) -> list[Record]:
    """A failed record for each print beyond a break in a container, or one if the count is far-fetched."""
    if count > MOST_ON_A_CARD:
        count, error = 1, ValueError(f"{error}, and the {count:,} images listed from there on are lost")
    return [Record.unreadable(format, damaged(format, error)) for _ in range(count)]


def check_size(size: Size) -> None:
    """Raise `BadImage` if an image of this size is empty or over the limit."""
    height, width = size
    if height * width > MAX_PIXELS:
        raise BadImage(f"{width}x{height} is over the limit of {MAX_PIXELS:,} pixels")
    if height < 1 or width < 1:
        raise BadImage(f"the image has no pixels ({width}x{height})")
