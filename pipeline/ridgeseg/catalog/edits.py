"""Turns a manifest's rows into a plan that obeys whatever its user changed."""

from dataclasses import fields, replace

from ridgeseg.arrays import WORKING_DPI
from ridgeseg.catalog.manifest import ManifestFile, ManifestRow
from ridgeseg.catalog.naming import DATABASE_DPI, Identity, identify
from ridgeseg.catalog.plan import Edits, Facts, Planned, Truth
from ridgeseg.catalog.selection import Collection, check_foreground
from ridgeseg.errors import RidgesegError
from ridgeseg.images.raw import RawLayout
from ridgeseg.images.resolution import check_dpi

LABELS = tuple(field.name for field in fields(Identity))


def apply_row(plain: Planned, row: ManifestRow, columns: set[str], collection: Collection) -> Planned:
    """`plain`, which is what the file's name alone would plan, as the row has it.

    `columns` are those that the manifest still has. The command's own options outrank the row.
    """
    assert collection.manifest is not None
    facts = row.facts
    # In a row that ridgeseg filled in, an empty label was emptied by the user.
    filled_in = columns if row.status == "ok" else set()
    try:
        identity = _identity(plain.name, facts, filled_in, collection)
        dpi, dpi_is_certain = (collection.dpi, True) if collection.dpi else _dpi(row)
        if dpi is not None:
            check_dpi(dpi)
        latent, latent_is_certain = _latent(row, columns, identity)
        has_position = facts.identity.finger_position is not None or "finger_position" in filled_in
        return replace(
            plain,
            record=row.record,
            database=collection.database or facts.database or identity.database or plain.database,
            identity=identity,
            raw=collection.raw or (str(RawLayout.parse(facts.raw)) if facts.raw else None),
            edits=Edits(dpi, dpi_is_certain, latent, latent_is_certain, has_position, facts.sha256),
            truths=_truths(row, collection.manifest, collection) if collection.truth_is_listed else (),
        )
    except RidgesegError as error:
        raise RidgesegError(f"{collection.manifest.name}, in the row of {plain.path}: {error}") from error


def _identity(name: str, facts: Facts, filled_in: set[str], collection: Collection) -> Identity:
    """From the name and the row's database, with each label that differs from the name's own."""
    by_name = identify(collection.root.location, name)
    edited = {
        label: value
        for label in LABELS
        if (value := getattr(facts.identity, label)) != getattr(by_name, label)
        and (value is not None or label in filled_in)
    }
    known = collection.database or (facts.database if facts.database in DATABASE_DPI else None)
    return replace(identify(collection.root.location, name, known) if known else by_name, **edited)


def _dpi(row: ManifestRow) -> tuple[float | None, bool]:
    """The resolution if it may be the user's, and whether it certainly is."""
    dpi, source = row.facts.dpi, row.facts.dpi_source
    if source in ("option", None):
        return dpi, True
    if row.dpi_written is not None:
        return (None if dpi == row.dpi_written else dpi), True
    unedited = {"default": WORKING_DPI, "database": DATABASE_DPI.get(row.facts.identity.database or "")}
    return (None if dpi == unedited.get(source) else dpi), source != "tag"


def _latent(row: ManifestRow, columns: set[str], identity: Identity) -> tuple[bool | None, bool]:
    """Likewise for the kind of print."""
    latent = row.facts.latent if "latent" in columns else None
    if row.facts.latent_source == "option" or row.status is None:
        return latent, True
    if row.latent_written is not None:
        return (None if latent == row.latent_written else latent), True
    return (latent if identity.role == row.facts.identity.role else None), False


def _truths(row: ManifestRow, manifest: ManifestFile, collection: Collection) -> tuple[Truth, ...]:
    check_foreground(colour := collection.truth_foreground or row.truth.truth_foreground)
    return tuple(
        Truth.named(row.record, manifest.inside(truth.name), colour == "black")
        for truth in row.truth.again()
        if truth.path
    )
