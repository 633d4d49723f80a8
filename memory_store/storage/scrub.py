"""A program that zeroes the unused bytes of a SQLite file: `python -I -S scrub.py FILE`.

When SQLite moves rows between pages, it leaves copies in the gap between a page's cell pointers
and its cells. `secure_delete` misses those, and no statement but VACUUM reaches them. The layout
is that of sqlite.org/fileformat.html.

Why it is safe to write there behind SQLite's back:

- No reader looks at those bytes, and no others are written. So the file is sound whenever this is
  killed or the power fails, and beside any reader.
- The process that writes also holds SQLite's write lock, so no page changes under it, even if its
  parent dies. The WAL is empty, so the file holds the current copy of every page.
- Nothing is written until the whole file has been found to be as expected.

It is a process of its own because closing a handle on the file drops all of a process's locks on
it. It imports little, so that it starts quickly.
"""

import mmap
import os
import sqlite3
import struct
import sys
from collections.abc import Iterator

DONE = "scrubbed"
BUSY_SECONDS = 1
FILE_HEADER_BYTES = 100
# By a page's first byte: index and table interiors, then index and table leaves.
PAGE_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
INTERIOR_HEADER_BYTES = 12

_PAGE_HEADER = struct.Struct(">BHHH")
_TWO_SHORTS = struct.Struct(">HH")
_TWO_LONGS = struct.Struct(">II")

# A start and an end, as offsets in the file.
Span = tuple[int, int]


class UnexpectedError(Exception):
    """The file is damaged, or is not as NCA leaves it. Only a rebuild may wipe it."""


def main(path: str) -> None:
    handle = os.open(path, os.O_RDWR)
    sql = sqlite3.connect(path, BUSY_SECONDS, isolation_level=None)
    status = 1
    try:
        _scrub(path, handle, sql)
        print(DONE, flush=True)
        status = 0
    except Exception as error:
        print(repr(error), file=sys.stderr, flush=True)
    finally:
        # Without closing: a connection that believes itself the last deletes the WAL.
        os._exit(status)


def _scrub(path: str, handle: int, sql: sqlite3.Connection) -> None:
    sql.execute("BEGIN IMMEDIATE")
    _expect(os.path.samestat(os.fstat(handle), os.stat(path)), "it was replaced")
    _expect(os.stat(f"{path}-wal").st_size == 0, "its WAL is not empty")
    roots = [root for (root,) in sql.execute("SELECT rootpage FROM sqlite_schema WHERE rootpage")]
    data = mmap.mmap(handle, 0, access=mmap.ACCESS_READ)
    for start, end in _Pages(data).stale(roots):
        _expect(os.pwrite(handle, bytes(end - start), start) == end - start, "a write fell short")
    os.fsync(handle)


class _Pages:
    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        (size,) = struct.unpack_from(">H", data, 16)
        self._size: int = 65536 if size == 1 else size
        self._zeros = bytes(self._size)
        self._seen: set[int] = set()
        _expect(data[20] == 0, "its pages have reserved bytes")

    def stale(self, roots: list[int]) -> list[Span]:
        """The unused spans that are not all zero, in the file's order."""
        spans = list(self._in_free_pages())
        level = [1, *roots]
        while level:
            below: list[int] = []
            spans += self._in_trees(level, below)
            level = below
        return sorted(spans)

    def _in_trees(self, numbers: list[int], children: list[int]) -> Iterator[Span]:
        """It adds the pages under these to `children`."""
        data, size, is_blank = self._data, self._size, self._zeros.startswith
        for page in self._visit(numbers):
            header = page or FILE_HEADER_BYTES
            kind, freeblock, cells, content = _PAGE_HEADER.unpack_from(data, header)
            pointers = header + PAGE_HEADER_BYTES[kind]
            start, end = pointers + 2 * cells, page + (content or 65536)
            is_stale = not is_blank(data[start:end])
            is_interior = pointers - header == INTERIOR_HEADER_BYTES
            if is_stale or is_interior:
                offsets = struct.unpack_from(f">{cells}H", data, pointers)
                first = page + min(offsets, default=size)
                _expect(start <= end <= first <= page + size, "a page's cells overlap its gap")
                if is_stale:
                    yield start, end
                if is_interior:
                    places = (header + 8, *(page + offset for offset in offsets))
                    children += [int.from_bytes(data[at : at + 4]) for at in places]
            if freeblock:
                self._check_freeblocks(page, freeblock, end)

    def _check_freeblocks(self, page: int, offset: int, earliest: int) -> None:
        while offset:
            start = page + offset
            offset, length = _TWO_SHORTS.unpack_from(self._data, start)
            _expect(start >= earliest, "a page's freeblocks are out of order")
            self._check_blank(start + 4, start + length)
            earliest = start + max(length, 4)

    def _in_free_pages(self) -> Iterator[Span]:
        (trunk,) = struct.unpack_from(">I", self._data, 32)
        while trunk:
            (page,) = self._visit([trunk])
            trunk, count = _TWO_LONGS.unpack_from(self._data, page)
            start, end = page + 8 + 4 * count, page + self._size
            _expect(start <= end, "a list of free pages is too long")
            for leaf in self._visit(list(struct.unpack_from(f">{count}I", self._data, page + 8))):
                self._check_blank(leaf, leaf + self._size)
            if not self._zeros.startswith(self._data[start:end]):
                yield start, end

    def _check_blank(self, start: int, end: int) -> None:
        """If not, there may also be old bytes where this does not look: after an overflow's end."""
        is_blank = self._zeros.startswith(self._data[start:end])
        _expect(is_blank, "a program deleted from it without secure_delete")

    def _visit(self, numbers: list[int]) -> list[int]:
        """Where those pages start, in the file's order."""
        expected = len(self._seen) + len(numbers)
        self._seen.update(numbers)
        _expect(len(self._seen) == expected, "a page is used twice")
        starts = [(number - 1) * self._size for number in sorted(numbers)]
        is_inside = not starts or 0 <= starts[0] <= starts[-1] <= len(self._data) - self._size
        _expect(is_inside, "a page is outside the file")
        return starts


def _expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise UnexpectedError(otherwise)


if __name__ == "__main__":
    main(sys.argv[1])
