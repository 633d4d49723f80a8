"""The floor for start-up: Ray and nine actors that do nothing. Run as a process of its own."""

import sys
from pathlib import Path
from typing import Any

from nca.runtime.cluster import private_ray

ACTORS = 9


class Empty:
    def ready(self) -> None:
        pass


def main() -> None:
    private_ray.start(Path(sys.argv[1]))
    import ray

    actors: list[Any] = [ray.remote(num_cpus=0)(Empty).remote() for _ in range(ACTORS)]
    ray.get([actor.ready.remote() for actor in actors])
    print("ready", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
