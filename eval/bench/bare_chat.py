"""Starts as `nca chat` does, on settings read from stdin. Run as a process of its own."""

import pickle
import sys
from importlib import import_module

from nca.runtime.cli.app import build_app
from nca.runtime.launch import bridged


def main() -> None:
    build_app()
    import_module("nca.runtime.cli.terminal.session")
    with bridged(pickle.load(sys.stdin.buffer)):
        print("ready", flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
