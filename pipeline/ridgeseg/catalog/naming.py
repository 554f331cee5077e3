"""What file and folder names say about a print, FVC's and NIST SD27's above all."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ridgeseg.errors import RidgesegError

SD27 = "SD27"
DATABASE_DPI = {
    **{f"FVC{year}/DB{number}": 500 for year in (2000, 2002, 2004) for number in range(1, 5)},
    "FVC2002/DB2": 569,
    "FVC2004/DB3": 512,
    SD27: 500,
}
QUALITY_CLASSES = {"g": "good", "b": "bad", "u": "ugly"}
LAST_FINGER_OF_SET_A = 100

UNDECODED_BYTE = re.compile("[\ud800-\udfff]")
# These patterns meet lower-case text.
YEAR = re.compile(r"fvc[ _-]?(200[024])(?!\d)|^(200[024])$")
OTHER_YEAR = re.compile(r"fvc[ _-]?\d{4}")
DB = re.compile(r"(?<![a-z])db[ _-]?([1-4])(?:[ _-]?([ab]))?(?![a-z\d])")
IMPRESSION = re.compile(r"(\d{1,9})_(\d{1,9})")
NAMED_FINGER = re.compile(r"(.+)_(\d{1,2})_(\d{1,9})")  # 012_3_1
NAMED_IMPRESSION = re.compile(r"(.+)_(\d{1,9})")  # alice_1
MASK_ENDING = re.compile(r"[ _.-](mask|seg|gt|roi|label|truth)$")
BENCHMARK_MASK = re.compile(r"fvc(200[024])_db([1-4])_im_(\d{1,9})_(\d{1,9})seg")
SD27_FOLDER = re.compile(r"(?<![a-z])(nist)?[ _-]?(sd|nist)[ _-]?27(?![a-z\d])")
SD27_NAME = re.compile(r"([gbu])(\d{3})([lt])(\d)[a-z]?")
SD27_NUMBER = re.compile(r"([gbu])?(\d{3})")
MATES_FOLDER = re.compile(r"(?<![a-z])(mate[sd]?|rolled|rolls?|ten[ _-]?prints?|exemplars?)(?![a-z])")


@dataclass(frozen=True)
class Identity:
    """Whose print it is, as far as names can tell. The fields are manifest columns."""

    year: int | None = None
    db: int | None = None
    set: str | None = None
    finger: int | None = None
    impression: int | None = None
    quality_class: str | None = None
    case: int | None = None
    role: str | None = None  # latent or mate
    finger_position: int | None = None
    subject: str | None = None

    @property
    def database(self) -> str | None:
        """The known database, if the names are enough to tell it."""
        if self.role:
            return SD27
        return f"FVC{self.year}/DB{self.db}" if self.year and self.db else None


class _Place(NamedTuple):
    year: int | None = None
    db: int | None = None
    set: str | None = None
    sd27: bool = False
    quality_class: str | None = None
    mates: bool = False


@lru_cache(maxsize=1024)
def _place(folder: str) -> _Place:
    """Deeper folders overrule those above them."""
    place = _Place()
    for part in re.split(r"[/\\]", folder.lower()):
        if year := YEAR.search(part):
            place = place._replace(year=int(year[1] or year[2]), sd27=False)
        elif OTHER_YEAR.search(part):
            place = place._replace(year=None)
        if db := DB.search(part):
            place = place._replace(db=int(db[1]), set=db[2] and db[2].upper())
        if SD27_FOLDER.search(part):
            place = _Place(sd27=True)
        if part in QUALITY_CLASSES.values():
            place = place._replace(quality_class=part)
        if MATES_FOLDER.search(part):
            place = place._replace(mates=True)
    return place


def known_database(text: str) -> str:
    """`--database` in its standard spelling."""
    place = _place(text)
    name = SD27 if place.sd27 else Identity(place.year, place.db).database
    if name is None:
        raise RidgesegError(f"unknown database {text!r}; choose from {', '.join(DATABASE_DPI)}")
    return name


def stem_of(name: str) -> str:
    """The name without its last suffix."""
    stem, dot, suffix = name.rpartition(".")
    return stem if dot and "/" not in suffix else name


def suffix_of(name: str) -> str:
    """In lower case, with its dot; empty if there is none."""
    return name[len(stem_of(name)) :].lower()


def as_text(name: str) -> str:
    """Bytes that are not UTF-8 become %XX, since Parquet and people need text."""
    return name if name.isascii() else UNDECODED_BYTE.sub(lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", name)


def folded(name: str) -> str:
    """The same for all names that some disk or archive takes for one, by letter case or accents."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def is_benchmark_mask(name: str) -> bool:
    """Whether it is named as in Thai, Huckemann and Gottschlich's set, where black is foreground."""
    return BENCHMARK_MASK.fullmatch(stem_of(name).rpartition("/")[2].lower()) is not None


def identify(root: str, name: str, database: str | None = None) -> Identity:
    """From a file's name and every folder above it; a known `database` overrules the folders."""
    folder, _, spelled = stem_of(name).rpartition("/")
    place, stem = _place(f"{root}/{folder}/{database or ''}"), spelled.lower()
    if database == SD27:
        place = _place(f"{database}/{folder}")
    if sd27 := SD27_NAME.fullmatch(stem):
        role = "latent" if sd27[3] == "l" else "mate"
        quality, position = QUALITY_CLASSES[sd27[1]], int(sd27[4]) or 10
        return Identity(quality_class=quality, case=int(sd27[2]), role=role, finger_position=position)
    if place.sd27 and (numbered := SD27_NUMBER.fullmatch(stem)):
        known_quality = QUALITY_CLASSES.get(numbered[1], place.quality_class)
        role = "mate" if place.mates else "latent"
        return Identity(quality_class=known_quality, case=int(numbered[2]), role=role)
    if database == SD27:
        return Identity(quality_class=place.quality_class, role="mate" if place.mates else "latent")
    year, db, subject, finger, impression = place.year, place.db, None, None, None
    if numbers := IMPRESSION.fullmatch(stem):
        finger, impression = map(int, numbers.groups())
    elif numbers := BENCHMARK_MASK.fullmatch(stem):
        year, db, finger, impression = map(int, numbers.groups())
    elif parts := NAMED_FINGER.fullmatch(spelled):
        subject, finger, impression = as_text(parts[1]), int(parts[2]), int(parts[3])
    elif parts := NAMED_IMPRESSION.fullmatch(spelled):
        subject, impression = as_text(parts[1]), int(parts[2])
    by_finger = None if db is None or finger is None or subject else "AB"[finger > LAST_FINGER_OF_SET_A]
    return Identity(year if db else None, db, place.set or by_finger, finger, impression, subject=subject)
