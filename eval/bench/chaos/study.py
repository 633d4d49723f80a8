"""`nca bench --only chaos`."""

from statistics import median

from nca.eval.bench.chaos.machines import obstacle
from nca.eval.bench.chaos.site import deployed
from nca.eval.bench.chaos.storm import ACTOR_FAULTS, KINDS, Storm
from nca.eval.bench.chaos.talkers import HUNG_SECONDS
from nca.eval.report import Section, Table
from nca.memory_store.errors import UnavailableError
from nca.runtime.settings import ClusterSettings

USERS = 24
MEAN_PAUSE_SECONDS = 8
BACK_WITHIN_SECONDS = 10


def run(faults: int, seed: int) -> list[Section]:
    if reason := obstacle():
        raise UnavailableError(f"The chaos run makes two machines of namespaces, and {reason}.")
    with deployed() as site:
        storm = Storm(site, seed, ClusterSettings().patience_seconds)
        storm.blow(faults, USERS, MEAN_PAUSE_SECONDS)
    method = (
        f"Seed {seed}. {USERS} users talk through two gateways to two Ray nodes, on a scripted "
        "model, and send each message again under its id until it is acknowledged. Each message "
        "holds its user's own word, and prompts, replies and exports are searched for anyone "
        f"else's. A request is hung after {HUNG_SECONDS} s. Service is back when every actor "
        "answers and users of both shards have had a turn. That is timed from the kill, with the "
        "restart of a server or node included, and for a link from when it is mended."
    )
    return [Section(title="Chaos", tables=(outcome(storm), _recoveries(storm)), method=method)]


def outcome(storm: Storm) -> Table:
    counts = storm.tally.counts
    wrongs = {
        "acknowledged messages or replies lost": counts["lost"],
        "stored twice": counts["doubled"],
        "texts that crossed users": counts["foreign"],
        "hung requests": counts["hung"],
        "internal errors": storm.tally.refusals["500"],
    }
    return Table(
        columns=("measure", "value", "met"),
        rows=(
            ("faults", sum(map(len, storm.recoveries.values())), None),
            ("nodes dropped by Ray", counts["nodes dropped by Ray"], None),
            ("messages acknowledged", counts["acknowledged"], None),
            *((name, count, not count) for name, count in wrongs.items()),
            *((f"sent again: {why}", n, None) for why, n in sorted(storm.tally.refusals.items())),
            ("seconds for the slowest request", storm.tally.slowest, None),
        ),
        decimals=1,
    )


def _recoveries(storm: Storm) -> Table:
    rows = []
    for kind in filter(storm.recoveries.get, KINDS):
        seconds = storm.recoveries[kind]
        is_met = max(seconds) <= BACK_WITHIN_SECONDS if kind in ACTOR_FAULTS else None
        rows.append((kind, len(seconds), median(seconds), max(seconds), is_met))
    return Table(
        title=f"Seconds until service is back (target for an actor: {BACK_WITHIN_SECONDS})",
        columns=("fault", "times", "median", "longest", "met"),
        rows=tuple(rows),
        decimals=1,
    )
