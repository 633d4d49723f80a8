"""One session of `nca chat`. Only replies go to stdout."""

import re
import secrets
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from datetime import datetime
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from nca.memory_store.errors import InvalidInputError, NcaError
from nca.runtime.bridge import Bridge
from nca.runtime.cli.output import plain
from nca.runtime.cli.terminal import views
from nca.runtime.cli.terminal.keyboard import piped_lines, typed_lines
from nca.runtime.executive.regulation.check_in import check_in
from nca.runtime.launch import bridged
from nca.runtime.loop.feedback import give_feedback
from nca.runtime.loop.records import Turn, TurnRequest
from nca.runtime.settings import Settings

if TYPE_CHECKING:
    from nca.runtime.service import Service

HELP = {
    "/why": "what the last turn perceived, recalled and thought",
    "/memory": "what is remembered; `/memory WORDS` searches it",
    "/good": "the last reply was good; /bad says that it was not",
    "/new": "start a new conversation, with the same memory",
    "/help": "this list",
    "Ctrl-C": "stop a reply",
    "Ctrl-D": "leave",
}
LINES_OF_HISTORY = 200

# A path such as /etc/hosts is a message.
_COMMAND = re.compile(r"(/[a-z]+)(?:\s+(.*))?", re.DOTALL)


def run_chat(settings: Settings, user: str, conversation: str | None) -> bool:
    """False if any piped line failed."""
    console = Console(stderr=True, highlight=False)
    interactive = sys.stdin.isatty()
    if interactive:
        console.print(Text(f"Starting NCA with {settings.reasoner.label}…", "dim"))
    with bridged(settings) as (service, bridge):
        return Session(service, bridge, console, user, conversation, interactive=interactive).run()


class Session:
    def __init__(
        self,
        service: "Service",
        bridge: Bridge,
        console: Console,
        user: str,
        conversation: str | None,
        *,
        interactive: bool,
    ) -> None:
        self._service = service
        self._bridge = bridge
        self._console = console
        self._user = user
        self._conversation = conversation or self._new_name()
        self._interactive = interactive
        self._last: Turn | None = None
        self._commands: dict[str, Callable[[str], None]] = {
            "/why": self._why,
            "/memory": self._memory,
            "/good": lambda _: self._judge(good=True),
            "/bad": lambda _: self._judge(good=False),
            "/new": self._new,
            "/help": self._help,
        }

    def run(self) -> bool:
        clean = True
        if self._interactive:
            self._prepare()
            self._note("Ready. /help lists the commands, and Ctrl-D leaves.")
            self._check_in()
        lines = (
            typed_lines(self._commands, self._typed_before())
            if self._interactive
            else piped_lines()
        )
        for line in lines:
            try:
                self._handle(line)
            except KeyboardInterrupt:
                if not self._interactive:
                    raise
                self._note("Stopped.")
            except NcaError as error:
                print(f"nca: {error}", file=sys.stderr)
                clean = False
        return clean or self._interactive

    def _handle(self, line: str) -> None:
        command = _COMMAND.fullmatch(line.strip())
        if command and command[1] in self._commands:
            self._commands[command[1]](command[2] or "")
        elif command and not command[2]:
            raise InvalidInputError(f"There is no {command[1]}. /help lists the commands.")
        else:
            self._say(line)

    def _say(self, text: str) -> None:
        request = TurnRequest.of(text, user=self._user, conversation=self._conversation)
        events = self._bridge.iterate(self._service.stream_turn(request))
        spoke = False
        try:
            with closing(events), ExitStack() as waiting:
                waiting.enter_context(self._spinner("thinking"))
                for event in events:
                    waiting.close()
                    if isinstance(event, Turn):
                        self._last = event
                        continue
                    if self._interactive and not spoke:
                        self._console.print(Text("nca › ", "bold cyan"), end="")
                    spoke = True
                    print(self._shown(event.text), end="", flush=True)
        finally:
            if spoke:
                print("\n" if self._interactive else "", flush=True)

    def _shown(self, text: str) -> str:
        """Piped, a reply takes one line, so that line n of the output answers line n."""
        return plain(text) if self._interactive else re.sub(r"[\r\n]+", " ", plain(text))

    def _why(self, _: str) -> None:
        if self._last is None:
            self._note("No turn has finished in this conversation yet.")
            return
        place = (self._user, self._last.id, self._conversation)
        self._console.print(views.why(self._bridge.wait(self._service.inspect(*place))))
        with self._spinner("writing down its thoughts (Ctrl-C skips)"):
            complete = self._bridge.wait(self._service.inspect(*place, complete=True))
        self._console.print(views.cognition(complete.cognition), "")

    def _judge(self, *, good: bool) -> None:
        if self._last is None:
            raise InvalidInputError("There is no reply yet to give feedback on.")
        memory, turn = self._service.memory(self._user), self._last
        heard = self._bridge.wait(give_feedback(memory, turn.id, turn.conversation, good=good))
        self._note(f"Noted. Confidence in the domain {heard.domain!r} is {heard.confidence:.0%}.")

    def _check_in(self) -> None:
        memory, drives = self._service.memory(self._user), self._service.settings.drives
        if greeting := self._bridge.wait(check_in(memory, drives)):
            self._console.print(
                Text("nca › ", "bold cyan"), Text(plain(greeting.text)), "\n", sep=""
            )

    def _memory(self, query: str) -> None:
        memory, wait = self._service.memory(self._user), self._bridge.wait
        if query:
            self._console.print(views.found(wait(memory.recall(query))), "")
            return
        facts = wait(memory.facts())
        page = wait(memory.memories(limit=10))
        self._console.print(views.overview(facts, page), "")

    def _new(self, _: str) -> None:
        self._conversation, self._last = self._new_name(), None
        self._prepare()
        self._note("A new conversation. Memory carries over.")

    def _help(self, _: str) -> None:
        self._console.print(views.sections({key: [what] for key, what in HELP.items()}), "")

    def _prepare(self) -> None:
        try:
            self._bridge.wait(self._service.loop.prepare(self._user, self._conversation))
        except NcaError as error:
            print(f"nca: {error}", file=sys.stderr)

    def _typed_before(self) -> list[str]:
        latest = self._service.memory(self._user).memories(limit=LINES_OF_HISTORY)
        return [t.text for t in reversed(self._bridge.wait(latest).memories) if t.role == "user"]

    def _new_name(self) -> str:
        now = datetime.now(self._service.settings.memory.zone)
        return f"chat-{now:%Y-%m-%d-%H%M}-{secrets.token_hex(2)}"

    def _spinner(self, doing: str) -> AbstractContextManager[object]:
        return self._console.status(Text(doing, "dim")) if self._interactive else nullcontext()

    def _note(self, text: str) -> None:
        self._console.print(Text(text, "dim"))
