"""`nca bench`. Its imports are late, since every `nca` command loads this module."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nca.eval.cli.options import Out
from nca.runtime.cli.options import Config

if TYPE_CHECKING:
    from nca.eval.report import Section

app = typer.Typer()


class Part(StrEnum):
    TURN = "turn"
    LAYERS = "layers"
    STARTUP = "startup"
    SPEECH = "speech"
    STORE = "store"
    GATEWAY = "gateway"
    CHAOS = "chaos"
    SOAK = "soak"
    USERS = "users"


ONLY_IF_NAMED = (Part.CHAOS, Part.SOAK, Part.USERS)


@app.callback(invoke_without_command=True)
def bench(
    only: Annotated[
        list[Part] | None,
        typer.Option(help="Run this part. Repeatable.", show_default="all but chaos, soak, users"),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Run every part. It takes hours.")
    ] = False,
    out: Out = None,
    size: Annotated[
        list[int] | None,
        typer.Option(
            min=1, help="Traces in the store. Repeatable.", show_default="1,000 to 100,000"
        ),
    ] = None,
    text: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Fill stores from a LoCoMo or LongMemEval file."),
    ] = None,
    needles: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            exists=True,
            help="Hide a LoCoMo file in the stores, and ask its questions.",
        ),
    ] = None,
    keep: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Keep filled stores here, for the next run."),
    ] = None,
    beside: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            exists=True,
            help="Another install's `nca`, for 100 users to talk to too.",
        ),
    ] = None,
    seconds: Annotated[float, typer.Option(min=1, help="How long 100 users talk.")] = 120,
    mem0: Annotated[bool, typer.Option("--mem0", help="Time Mem0 too (extra `peers`).")] = False,
    vector_stores: Annotated[
        bool, typer.Option("--vector-stores", help="And sqlite-vec and usearch (extra `peers`).")
    ] = False,
    faults: Annotated[int, typer.Option(min=1, help="How many the chaos run inflicts.")] = 100,
    seed: Annotated[int, typer.Option(help="For the chaos run's order of faults.")] = 0,
    config: Config = None,
) -> None:
    """Measure speed and memory, as ratios within one run. Your own memory is not touched."""
    from nca.eval.bench import (
        dormant,
        gateway,
        layers,
        soak,
        speech,
        startup,
        store,
        store_peers,
        turn,
    )
    from nca.eval.bench.chaos import study as chaos
    from nca.eval.report import Report, prepare, show, write
    from nca.runtime.configuration import load_settings

    settings = load_settings(config)
    if out:
        prepare(out)

    def measure(part: Part) -> "list[Section]":
        typer.echo(f"Measuring: {part}", err=True)
        match part:
            case Part.TURN:
                return turn.run(settings, text)
            case Part.LAYERS:
                return layers.run(settings, text)
            case Part.STARTUP:
                return startup.run(settings)
            case Part.SPEECH:
                return speech.run(settings, text)
            case Part.STORE:
                return store.run(
                    size or store.SIZES,
                    settings=settings.memory,
                    text=text,
                    needles=needles,
                    keep=keep,
                    peers=store_peers.MEM0 * mem0 + store_peers.VECTOR_STORES * vector_stores,
                )
            case Part.GATEWAY:
                return gateway.run(seconds=seconds, beside=beside)
            case Part.CHAOS:
                return chaos.run(faults, seed)
            case Part.SOAK:
                return soak.run()
            case Part.USERS:
                return dormant.run()

    usual = [part for part in Part if everything or part not in ONLY_IF_NAMED]
    sections: list[Section] = []
    for part in (part for part in Part if part in (only or usual)):
        sections += measure(part)
        # After each, so that a long run that is cut short leaves what it had.
        report = Report(title="Speed and memory", sections=tuple(sections))
        if out:
            write(report, out)
    show(report)
