"""Which actors there are, where each goes, and how they are started and ended."""

import secrets
import socket
from contextlib import suppress
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from nca.memory_store.errors import UnavailableError
from nca.runtime.cluster import layout, names
from nca.runtime.cluster.actors.host import ActorHost
from nca.runtime.cluster.gpu_placement import actor_options
from nca.runtime.cluster.layout import Layout
from nca.runtime.settings import Settings

MOST_CALLS_AT_ONCE = 10_000
CLOSE_SECONDS = 2
# Of a resource that only says where an actor goes.
_TOKEN_AMOUNT = 0.001
_TOKEN_BYTES = 1024 * 1024


def plan_for_cluster(settings: Settings) -> Layout:
    """Shards stay on this node, unless nodes declare which they are for."""
    declared = {name for name in ray.cluster_resources() if name.startswith("shard:")}
    if declared and "shard:0" not in declared:
        raise UnavailableError(
            f"A node declares {min(declared)}, but none shard:0. Start the node with shard 0's "
            """files with `--resources '{"shard:0": 1}'`."""
        )
    node, owns_redis = _this_node()["NodeManagerAddress"], not settings.redis_url
    if owns_redis:
        settings = settings.model_copy(update={"redis_url": _free_redis_url(node)})
    plan = Layout(settings=settings, node=node, declared=bool(declared), owns_redis=owns_redis)
    for name in actor_names(plan):
        # One that cannot be placed raises now, before anything is published or started.
        actor_options(name, settings)
    return plan


def actor_names(plan: Layout) -> list[str]:
    """The slowest to start come first, and each before those that call it."""
    cluster = plan.settings.cluster
    return [
        *([names.REDIS] if plan.owns_redis else []),
        *names.reasoners(cluster),
        *names.shards(cluster),
        names.PERCEPTION,
        *names.submind_replicas(cluster),
    ]


def start_actors(plan: Layout) -> None:
    """Those already running are left as they are. Ray restarts any that dies."""
    running = _running(plan.settings.namespace)
    for name in (name for name in actor_names(plan) if name not in running):
        # Named for the process list, where it shows as `ray::nca-memory`.
        host = type(f"nca-{name.partition(':')[0]}", (ActorHost,), {})
        ray.remote(host).options(
            name=name,
            namespace=plan.settings.namespace,
            lifetime="detached",
            get_if_exists=True,
            num_cpus=0,
            max_restarts=-1,
            max_concurrency=MOST_CALLS_AT_ONCE,
            enable_task_events=False,
            **_placed(name, plan),
        ).remote(name, plan.settings)


def close_shards(namespace: str) -> None:
    """Only for tidiness: it folds each write-ahead log back into its file."""
    shards = [actor for name, actor in _handles(namespace).items() if names.is_shard(name)]
    if closing := [shard.call.remote("close") for shard in shards]:
        ray.wait(closing, num_returns=len(closing), timeout=CLOSE_SECONDS)


def stop_actors(namespace: str) -> int:
    """Whatever settings or release started them. Gives how many there were."""
    close_shards(namespace)
    for actor in (actors := _handles(namespace)).values():
        ray.kill(actor)
    layout.withdraw(namespace)
    return len(actors)


def _placed(name: str, plan: Layout) -> dict[str, Any]:
    options = actor_options(name, plan.settings)
    if plan.node is None:
        return options
    is_shard = names.is_shard(name)
    if is_shard or name == names.REDIS:
        # By address and not by id, which a node loses when it restarts.
        by_name = is_shard and plan.declared
        pin = f"shard:{names.number_of(name)}" if by_name else f"node:{plan.node}"
        return options | {"resources": options.get("resources", {}) | {pin: _TOKEN_AMOUNT}}
    if "resources" in options:
        return options
    if names.number_of(name):
        return options | _preferring(_other_node(names.number_of(name)))
    # A model at localhost, or in a file, is where the command that named it ran.
    return options | _preferring(_this_node())


def _preferring(node: dict[str, Any]) -> dict[str, Any]:
    """While that node lives. Ray puts an actor that asks for no resource on any node at random."""
    affinity = NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
    return {"scheduling_strategy": affinity, "memory": _TOKEN_BYTES}


def _this_node() -> dict[str, Any]:
    return _other_node(0)


def _other_node(step: int) -> dict[str, Any]:
    """The living nodes in a ring that begins with this one."""
    here = ray.get_runtime_context().get_node_id()
    nodes: list[dict[str, Any]] = [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    nodes.sort(key=lambda node: (node["NodeID"] != here, node["NodeID"]))
    return nodes[step % len(nodes)]


def _free_redis_url(address: str) -> str:
    is_v6 = ":" in address
    family = socket.AF_INET6 if is_v6 else socket.AF_INET
    with socket.create_server((address, 0), family=family) as probe:
        host = f"[{address}]" if is_v6 else address
        return f"redis://:{secrets.token_hex(24)}@{host}:{probe.getsockname()[1]}"


def _running(namespace: str) -> set[str]:
    everyone: Any = ray.util.list_named_actors(all_namespaces=True)
    return {actor["name"] for actor in everyone if actor["namespace"] == namespace}


def _handles(namespace: str) -> dict[str, Any]:
    handles = {}
    for name in _running(namespace):
        with suppress(ValueError):
            handles[name] = ray.get_actor(name, namespace)
    return handles
