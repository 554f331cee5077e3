"""Keeps some fingers out of training, so that errors are measured on prints that were never seen."""

from ridgeseg.catalog.naming import identify
from ridgeseg.catalog.source import Source
from ridgeseg.errors import RidgesegError

ONE_IN = 4


def hold_out(sources: list[Source], root: str, fingers: str | None) -> tuple[list[Source], list[Source]]:
    """Files to train on, and files to score on.

    `fingers` is "none", or finger numbers with commas. By default it is every finger or SD27 case
    whose number divides by four; without such numbers, every fourth finger or file.
    """
    identities = [identify(root, source.name, source.database) for source in sources]
    numbers = [i.case if i.finger is None else i.finger for i in identities]
    keys: list[int | str | None] = [s.path if n is None else n for s, n in zip(sources, numbers, strict=True)]
    if fingers is None:
        held: set[int | str | None] = {n for n in numbers if n is not None and n % ONE_IN == 0}
        if not held or held == set(keys):
            distinct = list(dict.fromkeys(keys))
            held = set(distinct[ONE_IN - 1 :: ONE_IN] or distinct[1:][-1:])
    elif fingers.lower() == "none":
        held = set()
    else:
        held = {int(n) if n.strip().isdecimal() else n for n in fingers.split(",")}
        if missing := held - set(numbers):
            raise RidgesegError(
                f"--hold-out takes finger numbers or none, and no image has finger {missing.pop()!r}"
            )
    training = [source for source, key in zip(sources, keys, strict=True) if key not in held]
    if not training:
        raise RidgesegError("every image is held out, which leaves none to train on")
    return training, [source for source, key in zip(sources, keys, strict=True) if key in held]
