"""`nca bench --only chaos`."""

from collections import Counter
from statistics import median

from nca.eval.bench.chaos.audit import ON_ITS_WAY_SECONDS, Wrong
from nca.eval.bench.chaos.client import HUNG_SECONDS
from nca.eval.bench.chaos.faults import ACTOR_FAULTS, KINDS
from nca.eval.bench.chaos.machines import obstacle
from nca.eval.bench.chaos.site import deployed
from nca.eval.bench.chaos.storm import BURST, Cast, Storm
from nca.eval.bench.chaos.tally import Tally
from nca.eval.report import Section, Table
from nca.memory_store.errors import UnavailableError
from nca.runtime.settings import ClusterSettings

CAST = Cast(talkers=8, forgetters=4, importers=2, mean_pause=10)
BACK_WITHIN_SECONDS = 10


def run(faults: int, seed: int) -> list[Section]:
    if reason := obstacle():
        raise UnavailableError(f"The chaos run makes two machines of namespaces, and {reason}.")
    with deployed() as site:
        storm = Storm(site, seed, ClusterSettings().patience_seconds)
        storm.blow(faults, CAST)
    method = (
        f"Seed {seed}. Through two gateways to two Ray nodes, on a scripted model, {CAST.talkers} "
        f"users talk, {CAST.importers} import, and {CAST.forgetters} tell secrets and have them "
        "forgotten, then resend the history and import the file again. An operator backs everyone "
        "up, and restores a user who has forgotten something since. Everything is read into facts, "
        "and is sent again until it is acknowledged. Faults fall in bursts, just after "
        "forgettings, imports, backups and restores have begun, and count only if their target "
        "was alive. Each message holds its user's own word, and each secret is a word of its own. "
        "Prompts, replies, recalls, exports, cues, backups and every file's bytes are searched "
        "for them. A prompt began after a forgetting if it holds anything said since, or reached "
        f"the model {ON_ITS_WAY_SECONDS} s later. A request is hung after {HUNG_SECONDS} s. "
        "Service is back when every actor and server answers and users of both shards have had a "
        "turn. That is timed from the last kill, with the restart of a server or node included, "
        "and for a link from when it is mended."
    )
    tables = (_outcome(storm.tally, faults), _work(storm.tally), _recoveries(storm))
    return [Section(title="Chaos", tables=tables, method=method)]


def _outcome(tally: Tally, faults: int) -> Table:
    wrongs = Counter(violation.wrong for violation in tally.violations)
    return Table(
        columns=("measure", "value", "met"),
        rows=(
            ("faults", tally.faults.total(), tally.faults.total() == faults),
            *((wrong.value, wrongs[wrong], not wrongs[wrong]) for wrong in Wrong),
            *((name, count, None) for name, count in sorted(tally.counts.items())),
            ("prompts on their way when their secret was forgotten", len(tally.lags), None),
            ("seconds until the last of those arrived", max(tally.lags, default=0), None),
            *((f"sent again: {why}", n, None) for why, n in sorted(tally.refusals.items())),
            ("seconds for the slowest request", tally.slowest, None),
        ),
        decimals=1,
    )


def _work(tally: Tally) -> Table:
    rows = []
    for work, spans in sorted(tally.spans.items()):
        # Only the model sees a reading, and it cannot tell a repeat.
        repeated = None if work == "readings" else sum(span.attempts > 1 for span in spans)
        rows.append((work, len(spans), sum(map(tally.was_struck, spans)), repeated))
    return Table(
        title="The work under way",
        columns=("work", "times", "its shard was struck meanwhile", "had to be sent again"),
        rows=tuple(rows),
    )


def _recoveries(storm: Storm) -> Table:
    rows = []
    for kind in filter(storm.recoveries.get, (*KINDS, BURST)):
        seconds, times = storm.recoveries[kind], storm.tally.faults.get(kind)
        is_met = max(seconds) <= BACK_WITHIN_SECONDS if kind in ACTOR_FAULTS else None
        rows.append((kind, times, len(seconds), median(seconds), max(seconds), is_met))
    return Table(
        title="Seconds until service is back, after a fault alone or after a burst "
        f"(target for an actor: {BACK_WITHIN_SECONDS})",
        columns=("fault", "inflicted", "timed", "median", "longest", "met"),
        rows=tuple(rows),
        decimals=1,
    )
