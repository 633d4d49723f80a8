"""What a task can do to the loop. Every turn opens the memory anew, as after a restart."""

from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from nca.eval.changes import changed
from nca.eval.layers.echo_model import EchoModel
from nca.eval.layers.records import Checks, Heard
from nca.eval.rig import Rig
from nca.memory_store.knowledge.sleep.run import sleep
from nca.memory_store.knowledge.sleep.steps import SleepReport
from nca.memory_store.records import Message
from nca.memory_store.search.encoder import Encoder
from nca.memory_store.workspace.items import Call
from nca.runtime.bridge import Bridge
from nca.runtime.executive.tools.toolbox import Toolbox
from nca.runtime.loop.feedback import give_feedback
from nca.runtime.loop.records import ClientPrompt
from nca.runtime.models.chat import ChatRequest, Delta, Json, ModelRole, Reasoner
from nca.runtime.models.structured import Asker
from nca.runtime.settings import Settings
from nca.runtime.upkeep.sleep import profile_of

# A reply is dated by how long it really took, and must not come after the next message.
AFTER_A_SCRIPTED_TURN = timedelta(minutes=1)
AFTER_A_JUDGED_TURN = timedelta(minutes=10)


@dataclass(frozen=True)
class Stage:
    """What sessions share. With no `model`, the scripted one speaks."""

    settings: Settings
    encoder: Encoder
    bridge: Bridge
    file_tools: Toolbox
    files: Path
    model: Reasoner | None = None


class Session:
    def __init__(self, stage: Stage, file: Path, now: datetime, name: str) -> None:
        self.now = now
        self.conversation = name
        self.files = stage.files
        self.exchanges: list[tuple[str, str]] = []
        self.has_light = False
        # Only a real model can be asked for general knowledge.
        self.has_real_model = stage.model is not None
        self._stage = stage
        self._file = file
        self._settings = stage.settings
        self._toolbox: Toolbox | None = None
        self._requests: list[tuple[ModelRole, ChatRequest]] = []

    def configure(self, **sections: Json) -> None:
        self._settings = changed(self._settings, sections)

    def lay_out(self, files: dict[str, str]) -> None:
        """Turns the file tools on, with only these files to work on."""
        for stale in self.files.iterdir():
            stale.unlink()
        for name, text in files.items():
            (self.files / name).write_text(text, "utf-8")
        self._toolbox = self._stage.file_tools

    def put_tools_away(self) -> None:
        self._toolbox = None
        self.configure(tools={"memory": False})

    def start_afresh(self, after: timedelta = timedelta()) -> None:
        """In a new conversation."""
        self.conversation += "+"
        self.now += after

    def seed(self, text: str, ago: timedelta) -> str:
        """Stores what the user once said, in a conversation of its own."""
        with self.opened() as rig:
            (id,) = rig.store.remember([Message(text=text, at=self.now - ago, conversation=text)])
        return id

    def tell(
        self,
        text: str,
        *script: Call,
        client: ClientPrompt | None = None,
        window: int | None = None,
    ) -> Heard:
        """A turn that only sets the scene, so the scripted model takes it in every run."""
        heard = self._turn(EchoModel(script, window=window, listens=True), text, client)
        self.now += AFTER_A_SCRIPTED_TURN
        return heard

    def ask(self, text: str, *script: Call) -> Heard:
        """A turn that is judged. A real model is not shown the `script`."""
        return self._judged(text, self._turn(self._model(script), text, None))

    def assign(self, goal: str, *script: Call) -> Heard:
        """As `nca task` would."""
        with self.opened(self._model(script)) as rig:
            done = rig.task(goal)
            heard = self._heard(rig, done.report or "", done.task.id, halted=bool(done.halts))
        return self._judged(goal, heard)

    def rate(self, heard: Heard, *, good: bool) -> None:
        with self.opened() as rig:
            rig.wait(give_feedback(rig.memory, heard.id, self.conversation, good=good))

    def sleep(self, calls: int) -> SleepReport:
        async def send(request: ChatRequest) -> str:
            async with aclosing(self._model(()).speak(request)) as deltas:
                return "".join([delta.text async for delta in deltas])

        # A script can neither read nor reflect, so without a model the rules' themes stand.
        ask = Asker(send) if self.has_real_model else None
        profile = profile_of(self._settings, self._model(()).card)
        with self.opened() as rig:
            slept = sleep(
                rig.memory.sleeping, ask, self.now, depth="full", calls=calls, profile=profile
            )
            return rig.wait(slept)

    @contextmanager
    def opened(self, model: Reasoner | None = None) -> Iterator[Rig]:
        """One model stands behind both roles, and the requests tell which was chosen."""
        stage, model, self._requests = self._stage, model or EchoModel(), []
        reasoner = _Overheard(model, "reasoner", self._requests)
        light = _Overheard(model, "light", self._requests) if self.has_light else None
        with Rig(
            self._file, self._settings, stage.encoder, stage.bridge, reasoner, light, self._toolbox
        ) as rig:
            rig.now = self.now
            yield rig

    def _model(self, script: Sequence[Call]) -> Reasoner:
        return self._stage.model or EchoModel(script)

    def _turn(self, model: Reasoner, text: str, client: ClientPrompt | None) -> Heard:
        with self.opened(model) as rig:
            turn = rig.say(text, self.conversation, client=client)
            tools = tuple(report.tool for report in rig.inspect(turn).calls)
            return self._heard(rig, turn.speech, turn.id, tools, halted=turn.halted)

    def _heard(
        self, rig: Rig, speech: str, id: str, tools: tuple[str, ...] = (), *, halted: bool
    ) -> Heard:
        model = rig.wait(rig.loop.models.get())
        phrase, embedded = model.prompts.phrase, not model.profile.writes_cognition
        return Heard(speech, tuple(self._requests), phrase, embedded, id, tools, halted)

    def _judged(self, text: str, heard: Heard) -> Heard:
        self.exchanges.append((text, heard.speech))
        self.now += AFTER_A_JUDGED_TURN
        return heard


class _Overheard:
    def __init__(
        self, model: Reasoner, role: ModelRole, requests: list[tuple[ModelRole, ChatRequest]]
    ) -> None:
        self.card, self.count, self.warm = model.card, model.count, model.warm
        self._model = model
        self._role = role
        self._requests = requests

    def speak(self, request: ChatRequest) -> AsyncGenerator[Delta]:
        self._requests.append((self._role, request))
        return self._model.speak(request)


Play = Callable[[Session], Checks]


@dataclass(frozen=True)
class Task:
    name: str
    layers: tuple[int, ...]
    play: Play


def exercises(*layers: int) -> Callable[[Play], Task]:
    return lambda play: Task(play.__name__.replace("_", " "), layers, play)
