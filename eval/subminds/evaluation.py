"""`nca eval subminds`: how often each speaks in its own cases, and in ordinary talk."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from rich.console import Console
from rich.progress import track

from nca import subminds
from nca.eval.datasets.files import load
from nca.eval.report import Report, Section, Table
from nca.eval.retrieval.vector_cache import CachedEncoder
from nca.eval.subminds.cases import ORDINARY, Case, Half, replayed, written
from nca.eval.subminds.playing import Played, play
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.search.encoder import load_encoder
from nca.runtime.bridge import Bridge
from nca.runtime.models.chat import whole_answer
from nca.runtime.models.roles import model_for
from nca.runtime.models.structured import Asker
from nca.runtime.settings import Settings

HISTORIES = 3
TURNS_OF_A_HISTORY = 80

Result = tuple[Case, list[Played]]


def cases_of(half: Half, talk: Path | None) -> list[Case]:
    """Each half has its own histories from `talk`."""
    cases = list(written(half))
    if talk:
        dataset = load(talk, 2 * HISTORIES)
        histories = dataset.histories[half == "held_out" :: 2]
        found = [replayed(history, dataset.name, TURNS_OF_A_HISTORY) for history in histories]
        if not any(case.exchanges for case in found):
            raise InvalidInputError(
                f"{talk} needs two or more histories in which an assistant answers the user."
            )
        cases += found
    return cases


def evaluate(
    cases: Sequence[Case], settings: Settings, *, with_model: bool, cache: Path | None
) -> Report:
    light = settings.light or settings.reasoner
    if with_model and light.url is None:
        raise InvalidInputError("--check needs a model on a server. Set NCA_MODEL_URL.")
    model = model_for(light, background=False) if with_model else None
    ask = Asker(lambda request: whole_answer(model, request)) if model else None
    bridge, console = Bridge(), Console(stderr=True)
    with closing(CachedEncoder(load_encoder(settings.memory.encoder), cache)) as encoder:
        try:
            results = [
                (case, play(case, settings, encoder, bridge, ask))
                for case in track(cases, "Playing", console=console, transient=True)
            ]
        finally:
            if model:
                bridge.wait(model.close())
            bridge.close()
    return report(results, light.label if with_model else None)


def report(results: Sequence[Result], checker: str | None) -> Report:
    talks: dict[str, list[Played]] = {}
    for case, turns in results:
        if case.group not in subminds.NAMES:
            talks.setdefault(case.group, []).extend(turns)
    speaking = Table(
        title="Cases in which the right thing was found, and said in the next prompt",
        columns=("submind", "cases", "found", "said"),
        rows=tuple(_speaking(name, results) for name in subminds.NAMES),
    )
    silence = [
        Table(
            title=f"Share of {len(turns)} turns of {'written' if name == ORDINARY else name} talk",
            columns=("submind", "with a lead", "with a cue"),
            rows=tuple(_silence(submind, turns) for submind in subminds.NAMES),
        )
        for name, turns in talks.items()
    ]
    talks["the subminds' cases"] = [t for c, ts in results if c.group in subminds.NAMES for t in ts]
    cost = Table(
        title="Model calls a turn, on a server",
        columns=("talk", "perception", "subminds", "both"),
        rows=tuple(_cost(name, turns) for name, turns in talks.items() if turns),
        decimals=2,
    )
    method = f"Leads were checked by {checker}." if checker else "No model checked the leads."
    return Report(
        title="Subminds",
        sections=(Section(title="Cues", tables=(speaking, *silence, cost), method=method),),
        data={
            "cues": [
                {"group": case.group, "after": turn.text, "submind": cue.submind, "cue": cue.text}
                for case, turns in results
                for turn in turns
                for cue in turn.cues
            ]
        },
    )


def is_found(case: Case, turns: Sequence[Played]) -> bool:
    """Whether a model would have been shown what the cue should hold."""
    leads = [turn.leads[case.group] for turn in turns[:-1] if case.group in turn.leads]
    shown = [
        " ".join([lead.finding.text, *(remark.text for remark in lead.evidence or ())])
        for lead in leads
        if not lead.finding.spotlight or lead.finding.about
    ]
    return _holds(case, shown)


def is_said(case: Case, turns: Sequence[Played]) -> bool:
    """Holding the spotlight is no word on a slide in mood."""
    cues = [
        cue
        for turn, following in pairwise(turns)
        for cue in turn.cues
        if cue.submind == case.group and case.group in {one.submind for one in following.received}
    ]
    return _holds(case, (cue.text for cue in cues if not cue.spotlight or cue.about))


def _holds(case: Case, texts: Iterable[str]) -> bool:
    return any(phrase in text for text in texts for phrase in case.holds or ("",))


def _speaking(name: str, results: Sequence[Result]) -> tuple[str, int, int, int]:
    own = [result for result in results if result[0].group == name]
    return name, len(own), sum(is_found(*one) for one in own), sum(is_said(*one) for one in own)


def _silence(name: str, turns: Sequence[Played]) -> tuple[str, float, float]:
    cued = sum(cue.submind == name for turn in turns for cue in turn.cues)
    return name, sum(name in turn.leads for turn in turns) / len(turns), cued / len(turns)


def _cost(name: str, turns: Sequence[Played]) -> tuple[str, float, float, float]:
    unsure, checks = sum(turn.unsure for turn in turns), sum(turn.checks for turn in turns)
    return name, unsure / len(turns), checks / len(turns), (unsure + checks) / len(turns)
