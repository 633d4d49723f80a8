"""A deployment on two machines, with Ray's token authentication on and a password on Redis.

The head has shard 0, Redis, the model and the gateways. The worker has shard 1 and a reasoner.
"""

import json
import os
import secrets
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import Popen
from tempfile import TemporaryDirectory

import redis

from nca.eval.bench.chaos.machines import Machine
from nca.eval.bench.serving import NCA
from nca.memory_store.errors import UnavailableError
from nca.memory_store.search.encoder import download_encoder
from nca.memory_store.storage.paths import memory_file, shard_folder, user_key, users_folder
from nca.runtime.cluster.bus.server import redis_program
from nca.runtime.cluster.private_ray import OBJECT_STORE_BYTES

# Set aside for benchmarks by RFC 2544.
HEAD, WORKER = "198.18.0.1", "198.18.0.2"
RAY_PORT, REDIS_PORT, MODEL_PORT = 6379, 6380, 9000
GATEWAY_PORTS = (8000, 8001)
START_SECONDS = 300
RAY = (sys.executable, "-P", "-m", "ray.scripts.scripts")


@contextmanager
def premises() -> Iterator[tuple[Path, dict[str, str]]]:
    """A folder for machines, and variables with which `ray start` calls nobody."""
    from huggingface_hub.constants import HF_HUB_CACHE

    download_encoder("english")
    # Not the system's temporary folder, whose path may be too long for Ray's sockets.
    with TemporaryDirectory(prefix="nca-", dir="/tmp") as name:
        root = Path(name)
        (home := root / "home").mkdir()
        # With no such file, Ray asks cloud metadata addresses where it is running.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        threads = ("OPENBLAS_NUM_THREADS", "ORT_INTRA_OP_NUM_THREADS")
        inherited = ("PATH", "PYTHONPATH", "LANG", "LD_LIBRARY_PATH", *threads)
        variables = {name: os.environ[name] for name in inherited if name in os.environ} | {
            "HOME": str(home),
            "TMPDIR": str(root / "tmp"),
            "HF_HUB_CACHE": HF_HUB_CACHE,
            "NCA_DATA_DIR": str(root / "data"),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
            # At Ray's default of 15, anything else on the machine starves a restarting actor.
            "RAY_worker_niceness": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }
        yield root, variables


class Site:
    def __init__(self, root: Path, variables: dict[str, str]) -> None:
        self.root = root
        self.prompts = root / "prompts.jsonl"
        self.backup = root / "storm.zip"
        self._password = secrets.token_hex(16)
        self._variables = variables
        self._servers: dict[int, Popen[bytes]] = {}
        self.head = Machine(root, root / "volume-0", HEAD, variables)
        self.worker = Machine(root, root / "volume-1", WORKER, variables)

    def start(self, settings: dict[str, str]) -> None:
        """Only `nca up` is told the settings. The gateways learn them from the cluster."""
        self.head.wire_to(self.worker)
        self._serve_and_wait(REDIS_PORT, MODEL_PORT)
        _start_ray(self.head, 0, "--head", "--include-dashboard=false", f"--port={RAY_PORT}")
        _start_ray(self.worker, 1, f"--address={HEAD}:{RAY_PORT}")
        self.settings = settings | {
            "NCA_REDIS_URL": f"redis://:{self._password}@{HEAD}:{REDIS_PORT}",
            "NCA_MODEL_URL": f"http://{HEAD}:{MODEL_PORT}/v1",
            "NCA_CLUSTER__SHARDS": "2",
            "NCA_CLUSTER__REASONERS": "2",
            # Whatever is stored is due to be read at once.
            "NCA_MEMORY__SLEEP__QUIET_MINUTES": "0",
            "NCA_MEMORY__READING__DAILY_CALLS": "100000",
        }
        self.head.run(*NCA, "up", **self.settings)
        self._serve_and_wait(*GATEWAY_PORTS)

    def serve(self, port: int) -> None:
        """Starts whichever server belongs on that port of the head."""
        options = ("--port", port, "--bind", HEAD, "--save", "", "--requirepass", self._password)
        model = ("-P", "-m", "nca.eval.bench.chaos.model", HEAD, port, self.prompts)
        gateway = (*NCA, "serve", "--address", "auto", "--host", HEAD, "--port", port)
        commands = {REDIS_PORT: (redis_program(), *options), MODEL_PORT: (sys.executable, *model)}
        command = commands.get(port, gateway)
        self._servers[port] = self.head.start(*command, NCA_API_KEY=self._password)

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._password}"}

    def kill(self, port: int) -> bool:
        return self.head.end(self._servers[port])

    def ended(self) -> list[int]:
        return [port for port, server in self._servers.items() if server.poll() is not None]

    def all_listen(self) -> bool:
        return all(self._listens(HEAD, port) for port in self._servers)

    def folder_of(self, shard: int) -> Path:
        return shard_folder((self.head, self.worker)[shard].volume, shard)

    def shard_of(self, user: str) -> int:
        return int(memory_file(self.folder_of(1), user_key(user)).exists())

    def files_of(self, user: str) -> list[Path]:
        folders = (users_folder(self.folder_of(shard)) for shard in (0, 1))
        return [file for folder in folders for file in folder.glob(f"*{user_key(user)}*")]

    def files(self) -> list[Path]:
        """All that both machines have written, but for the backup."""
        files = (Path(folder, name) for folder, _, names in os.walk(self.root) for name in names)
        return [file for file in files if file.is_file() and file != self.backup]

    def cues_of(self, user: str) -> str:
        """As they wait in Redis. One that is down holds none, since it saves nothing."""
        server = redis.Redis.from_url(self.settings["NCA_REDIS_URL"], retry=None, protocol=2)
        with self.head.network(), server, suppress(redis.ConnectionError):
            keys = server.scan_iter(f"*:cues:{user_key(user)}:*", 1000)
            return repr([server.xrange(key) for key in keys])
        return ""

    def replace_worker(self) -> None:
        """As when a pod dies, and another is started on its volume."""
        self.worker.power_off()
        self.worker = Machine(self.root, self.worker.volume, WORKER, self._variables)
        self.head.wire_to(self.worker)
        _start_ray(self.worker, 1, f"--address={HEAD}:{RAY_PORT}")

    def wait_for(self, address: str, port: int, server: Popen[bytes]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self._listens(address, port):
            if server.poll() is not None or time.monotonic() > deadline:
                log = (self.root / f"{address}.log").read_text()[-2000:]
                raise UnavailableError(f"The server on port {port} did not start. {log}")
            time.sleep(0.1)

    def _serve_and_wait(self, *ports: int) -> None:
        for port in ports:
            self.serve(port)
        for port in ports:
            self.wait_for(HEAD, port, self._servers[port])

    def _listens(self, address: str, port: int) -> bool:
        with self.head.network(), socket.socket() as probe:
            return probe.connect_ex((address, port)) == 0


@contextmanager
def deployed(**settings: str) -> Iterator[Site]:
    with premises() as (root, variables), ExitStack() as held:
        site = Site(root, variables)
        held.callback(site.head.power_off)
        held.callback(lambda: site.worker.power_off())
        site.start(settings)
        yield site


def _start_ray(machine: Machine, shard: int, *options: str) -> None:
    machine.run(
        *(*RAY, "start", *options, "--disable-usage-stats", "--num-cpus=0"),
        f"--node-ip-address={machine.address}",
        f"--object-store-memory={OBJECT_STORE_BYTES}",
        f"--resources={json.dumps({f'shard:{shard}': 1})}",
    )
