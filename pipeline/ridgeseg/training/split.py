"""Keeps some fingers out of training, so that errors are measured on prints that were never seen."""

from ridgeseg.catalog.plan import Planned
from ridgeseg.errors import RidgesegError

ONE_IN = 4


def hold_out(plan: list[Planned], fingers: str | None) -> tuple[list[Planned], list[Planned]]:
    """Files to train on, and files to score on.

    `fingers` is "none", or finger numbers with commas. By default it is every finger or SD27 case
    whose number divides by four; without such numbers, every fourth finger or file.
    """
    identities = [planned.identity for planned in plan]
    numbers = [i.case if i.finger is None else i.finger for i in identities]
    keys: list[int | str | None] = [s.path if n is None else n for s, n in zip(plan, numbers, strict=True)]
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
    training = [planned for planned, key in zip(plan, keys, strict=True) if key not in held]
    if not training:
        raise RidgesegError("every image is held out, which leaves none to train on")
    return training, [planned for planned, key in zip(plan, keys, strict=True) if key in held]
