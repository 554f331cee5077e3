"""The errors that users are meant to read."""


class RidgesegError(ValueError):
    """The call cannot be carried out; the message says why and what to do."""


class BadImage(RidgesegError):
    """One image cannot be used. In a batch it becomes a failed row, and the rest go on."""


class CannotWrite(RidgesegError):
    """The output is full or out of reach. The run stops, and the same command finishes it later."""

    @classmethod
    def to(cls, location: str, error: OSError) -> "CannotWrite":
        return cls(
            f"cannot write to {location}: {reason(error)}. "
            "Finished work is kept, and the same command goes on from there"
        )


def reason(error: Exception) -> str:
    """An error's own words, without the path that the system adds to some."""
    return str(getattr(error, "strerror", None) or error)
