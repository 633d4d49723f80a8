"""`nca status`."""

from typing import Annotated

import typer

from nca.runtime.cli.options import Address, Config, DataDir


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
