"""What each actor is called."""

from nca import subminds
from nca.runtime.settings import ClusterSettings

PERCEPTION = "perception"
REASONER = "reasoner"
# Only on a cluster that was given no Redis.
REDIS = "redis"


def shard(number: int) -> str:
    return f"memory:{number}"


def is_shard(name: str) -> bool:
    return name == shard(number_of(name))


def reasoner(number: int) -> str:
    return _numbered(REASONER, number)


def shards(cluster: ClusterSettings) -> list[str]:
    return [shard(number) for number in range(cluster.shards)]


def reasoners(cluster: ClusterSettings) -> list[str]:
    return [reasoner(number) for number in range(cluster.reasoners)]


def submind_replicas(cluster: ClusterSettings) -> list[str]:
    numbers = range(cluster.submind_replicas)
    return [_numbered(f"submind:{name}", number) for name in subminds.NAMES for number in numbers]


def number_of(name: str) -> int:
    last = name.rpartition(":")[2]
    return int(last) if last.isdecimal() else 0


def _numbered(name: str, number: int) -> str:
    return f"{name}:{number}" if number else name
