"""`nca doctor` and `nca status`."""

from typing import Annotated

import typer

from nca.runtime.cli.options import Address, Config, DataDir

_MARKS = {"ok": "[green]ok[/]", "note": "[yellow]note[/]", "problem": "[red]problem[/]"}


def doctor(data_dir: DataDir = None, config: Config = None) -> None:
    """Check the settings, the disk, the models and Redis. Downloads nothing."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from nca.runtime.configuration import load_settings
    from nca.runtime.diagnosis import diagnose

    findings = diagnose(load_settings(config, data_dir=data_dir))
    table = Table.grid(padding=(0, 2))
    for _ in range(3):
        table.add_column(overflow="fold")
    for finding in findings:
        table.add_row(_MARKS[finding.level], finding.subject, Text(finding.detail))
    Console(highlight=False).print(table)
    if problems := [finding for finding in findings if finding.level == "problem"]:
        raise SystemExit(f"nca: {problems[0].detail}")


def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    data_dir: DataDir = None,
    config: Config = None,
    address: Address = None,
) -> None:
    """Show the running actors. Starts none."""
    from nca.runtime.bridge import Bridge
    from nca.runtime.cluster.run_folder import RunFolder
    from nca.runtime.configuration import load_settings
    from nca.runtime.launch import launch

    settings = load_settings(config, data_dir=data_dir, address=address)
    if not (settings.address or RunFolder(settings.data_dir).is_running()):
        print('{"actors": []}' if as_json else f"NCA is not running on {settings.data_dir}.")
        return
    with launch(settings) as service:
        now = Bridge().wait(service.status())
    if as_json:
        print(now.model_dump_json(indent=2))
        return
    for actor in now.actors:
        where = f"pid {actor.pid}, {f'GPU {actor.gpu}' if actor.gpu else 'CPU'}"
        print(f"{actor.name:<30}{where if actor.alive else 'not answering'}")
    print(f"Messages not yet searchable by meaning: {now.pending:,}")
