"""Our own export."""

from collections.abc import Iterator

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.transfer.formats.base import (
    JsonFormat,
)
from nca.memory_store.transfer.parsing.results import CUT, Broken, Fields, Found, Result

VERSION = 1
HEADER = {"type": "header", "format": "nca", "version": VERSION, "ends_with": "end"}
# Without it, an export that was cut between two lines would look whole.
END = {"type": "end"}


class Nca(JsonFormat):
    name = "nca"
    description = "an NCA export"

    _expects_end = False

    def recognises(self, record: Fields) -> bool:
        kind = record.get("type")
        return kind is not None and (kind != "message" or "memory_id" in record)

    def read(self, place: str, record: Fields) -> Iterator[Result]:
        if record["type"] == "header":
            _check_version(place, record.get("version"))
            self._expects_end = "ends_with" in record
        elif record["type"] == "end":
            self._expects_end = False
        else:
            yield Found(place, record)

    def end_of_file(self, file_name: str) -> Iterator[Result]:
        if self._expects_end:
            self._expects_end = False
            yield Broken(f"{file_name}, last line", CUT, is_cut=True)


def _check_version(place: str, version: object) -> None:
    if not str(version).isdecimal():
        raise InvalidInputError(f"{place}: the header has no whole-number `version`.")
    if float(str(version)) > VERSION:
        raise InvalidInputError(
            f"{place}: this export is from a newer NCA (format {version}; this one reads up to "
            f"{VERSION}). Upgrade NCA to import it."
        )
