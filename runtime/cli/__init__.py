"""The `nca` command. Its modules import heavy libraries late, so that `--help` is instant."""

from nca.runtime.cli.app import main

__all__ = ["main"]
