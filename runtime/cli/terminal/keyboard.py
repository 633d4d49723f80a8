"""Where the user's lines come from: a line editor, or a pipe."""

import codecs
import io
import sys
from collections.abc import Iterable, Iterator

from nca.memory_store.records import MAX_MESSAGE_BYTES


def typed_lines(commands: Iterable[str], earlier: Iterable[str]) -> Iterator[str]:
    """History starts from `earlier` and has no file, so what is forgotten leaves it too."""
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter
    from prompt_toolkit.history import InMemoryHistory

    editor: PromptSession[str] = PromptSession(
        [("bold", "you › ")],
        history=InMemoryHistory(list(earlier)),
        completer=WordCompleter(list(commands), sentence=True),
        complete_while_typing=False,
    )
    while True:
        try:
            if (line := editor.prompt()).strip():
                yield line
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def piped_lines() -> Iterator[str]:
    """Blank lines are passed over. An overlong line is cut just past the limit, to be refused."""
    source = sys.stdin.buffer
    assert isinstance(source, io.BufferedReader)
    wide = source.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = io.TextIOWrapper(source, "utf-16" if wide else "utf-8-sig", errors="replace")
    while line := text.readline(MAX_MESSAGE_BYTES + 1):
        rest = line
        while rest and not rest.endswith("\n"):
            rest = text.readline(MAX_MESSAGE_BYTES)
        if line.strip():
            yield line.removesuffix("\n")
