"""A folder of exported tables, with an index by which ours are told from other people's files."""

import hashlib
import json

from ridgeseg.catalog.places import content_hash
from ridgeseg.errors import RidgesegError
from ridgeseg.evaluation.table_formats import FORMATS
from ridgeseg.evaluation.tables import Table
from ridgeseg.storage import Folder

FOLDER_ENDING = "-tables"
INDEX = ".ridgeseg-tables.json"  # the SHA-256 of each file that we wrote, by name


def our_tables(holder: Folder, folder: str) -> dict[str, str]:
    """The files in `folder` that are still as we wrote them, named from `holder`, with their SHA-256."""
    try:
        index = json.loads(holder.read_if_there(f"{folder}/{INDEX}") or "{}")
    except ValueError:
        index = {}
    present = [entry.name for entry in holder.scan(folder).files] if index else []
    listed = {f"{folder}/{name}": index[name] for name in present if name in index}
    return {name: sha256 for name, sha256 in listed.items() if content_hash(holder, name) == sha256}


def write_tables(holder: Folder, folder: str, tables: list[Table], format: str) -> None:
    """Write a file for each table, in the place of all our earlier ones of that format.

    Raises:
        RidgesegError: Someone else's file, or one that has been edited, is in the way. Nothing has changed.
    """
    suffix, encode = FORMATS[format]
    files = {f"{folder}/{table.name}{suffix}": encode(table) for table in tables}
    ours = our_tables(holder, folder)
    for name in files:
        if name not in ours and holder.exists(name):
            raise RidgesegError(
                f"{holder.location}/{name} is not as ridgeseg wrote it; move it, or choose another --out"
            )
    for name in ours:
        if name.endswith(suffix):
            holder.remove(name)
    # The index comes first, so that a command that is killed leaves no file that it does not list.
    kept = {name: sha256 for name, sha256 in ours.items() if not name.endswith(suffix)}
    hashes = kept | {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    index = {name.removeprefix(f"{folder}/"): sha256 for name, sha256 in hashes.items()}
    holder.publish(f"{folder}/{INDEX}", json.dumps(index, indent=1).encode())
    for name, data in files.items():
        holder.publish(name, data)
