"""Errors whose message is written for the person using NCA."""

from pydantic import ValidationError


class NcaError(Exception):
    """Something went wrong that the user can act on. The message says how."""


class InvalidInputError(NcaError, ValueError):
    """A message, file, argument or setting is not acceptable."""


class TooLargeError(InvalidInputError):
    """The input is past a stated limit."""


class NotFoundError(NcaError, LookupError):
    """No memory or turn has that id."""


class ConflictError(NcaError):
    """An id was used again for something else."""


class StorageError(NcaError):
    """The memory file cannot be read or written."""


class DamagedError(StorageError):
    """The memory file is cut short or overwritten."""


class UnavailableError(NcaError):
    """A model or a process that the request needs is not answering."""


class PreemptedError(UnavailableError):
    """A background call gave way to a turn."""


def explain(error: ValidationError) -> str:
    """One line that names each bad field, without echoing what may be private text."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]])).replace(
            "Value error, ", ""
        )
        for problem in error.errors(include_input=False, include_url=False)
    )
