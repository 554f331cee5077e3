"""What a file, its name or the user says of a print's resolution and kind, before its pixels are seen."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ridgeseg.arrays import WORKING_DPI

VALID_TAGS = (125, 5000)  # excludes the 1, 72, 96 and 120 that software writes when it does not know
SCREEN_TAGS = (144, 168, 192)  # screenshots of a display at 150, 175 and 200 %
USUAL_DPI = (250, 500, 1000)


class Resolution(NamedTuple):
    """Dots per inch, and where the number came from."""

    dpi: float = WORKING_DPI
    source: str = "default"  # option, tag, database, default or estimated

    @property
    def is_given(self) -> bool:
        """Whether the user set it, by --dpi or in a manifest, so that it is always obeyed."""
        return self.source == "option"


def claimed_resolution(given: float | None, tag: float | None, database_dpi: float | None) -> Resolution:
    """The resolution to start from: the user's, else a valid tag, else the known database's, else 500."""
    if given:
        return Resolution(given, "option")
    if tag and VALID_TAGS[0] <= tag <= VALID_TAGS[1] and round(tag) not in SCREEN_TAGS:
        # Metric tags miss by a little: 197 pixels per centimetre stands for 500 dpi.
        return Resolution(next((dpi for dpi in USUAL_DPI if abs(tag / dpi - 1) < 0.005), round(tag)), "tag")
    if database_dpi:
        return Resolution(database_dpi, "database")
    return Resolution()


@dataclass(frozen=True, slots=True)
class Claims:
    """What a print's file, name or manifest row says about it. The picture may contradict a claim."""

    resolution: Resolution = field(default_factory=Resolution)
    database: str | None = None  # a known one, which may have a model of its own
    latent: bool | None = None  # None when nothing says
    latent_is_given: bool = False  # set by the user in a manifest, so always obeyed
