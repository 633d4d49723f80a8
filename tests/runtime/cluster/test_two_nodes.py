"""One deployment on two machines, which these tests put through one thing after another."""

import re
import shutil
import threading
from pathlib import Path

import httpx2
import pytest

from nca.eval.bench.chaos.faults import KINDS
from nca.eval.bench.chaos.machines import Machine, obstacle
from nca.eval.bench.chaos.site import HEAD, RAY, WORKER, deployed, premises
from nca.eval.bench.chaos.storm import Cast, Storm
from nca.eval.bench.serving import NCA
from nca.eval.scripted import ScriptedModel
from nca.memory_store.storage.paths import user_key
from nca.runtime.cluster.bus.server import redis_program
from support.commands import eventually

PATIENCE = 4
# Their keys are even and odd, so they begin on shards 0 and 1.
ANA, BEN = "zq1008x", "zq1004x"


@pytest.fixture(scope="module", autouse=True)
def namespaces():
    if reason := obstacle():
        pytest.skip(f"No machine can be made here: {reason}")


@pytest.fixture(scope="class")
def site():
    cluster = {"PATIENCE_SECONDS": str(PATIENCE), "SUBMIND_REPLICAS": "2"}
    with deployed(**{f"NCA_CLUSTER__{name}": value for name, value in cluster.items()}) as site:
        yield site


@pytest.fixture
def http(site):
    options = {"headers": site.headers, "timeout": 120, "trust_env": False}
    with site.head.network(), httpx2.Client(base_url=f"http://{HEAD}:8000", **options) as client:
        yield client


def say(http, user, text):
    return http.post("/v1/turns", json={"user": user, "text": text})


def said(http, user):
    reply = http.get("/v1/memories", params={"user": user, "limit": 1000})
    if reply.is_error:
        return reply.status_code
    return [m["text"] for m in reply.json()["memories"][::-1] if m["role"] == "user"]


def actors(http):
    return {actor["name"]: actor for actor in http.get("/v1/status").json()["actors"]}


def files(site, user):
    return [
        path.relative_to(site.root).parts[0] for path in site.root.rglob(f"{user_key(user)}.db")
    ]


class TestTwoNodes:
    def test_gateways_share_actors_and_each_shard_has_its_own_volume(self, site, http):
        assert say(http, ANA, "I keep bees.").is_success
        assert say(http, BEN, "I row.").is_success
        running = actors(http)
        assert list(running.values()) == http.get(f"http://{HEAD}:8001/v1/status").json()["actors"]
        assert running["memory:0"]["node"] != running["memory:1"]["node"]
        assert {"reasoner:1", "submind:deductive:1"} <= running.keys()
        for name, actor in running.items():
            assert (
                actor["node"] == running["memory:1" if name.endswith(":1") else "memory:0"]["node"]
            )
        eventually(lambda: say(http, "zq2000x", "My father died last night.").json()["cues"])
        assert (files(site, ANA), files(site, BEN)) == (["volume-0"], ["volume-1"])

    def test_a_command_with_the_wrong_token_is_turned_away(self, site, http):
        result = site.head.attempt(*NCA, "down", RAY_AUTH_TOKEN="not-the-token")
        assert (result.returncode, "Traceback" in result.stderr) == (1, False)
        assert "token" in result.stderr
        assert said(http, ANA) == ["I keep bees."]

    def test_a_command_on_one_node_never_takes_the_others_user_for_new(self, site):
        assert "I row." in site.worker.run(*NCA, "recall", "row", "--user", BEN)
        for machine, user in ((site.head, BEN), (site.worker, ANA)):
            result = machine.attempt(*NCA, "import", "-", "--user", user, input='{"text": "Hi"}')
            assert (result.returncode, "shard" in result.stderr) == (1, True)
            assert len(files(site, user)) == 1

    def test_a_gateway_on_the_worker_honours_the_heads_keys_and_carries_files(self, site, http):
        secret = site.head.run(*NCA, "keys", "create", "--user", ANA).strip()
        gateway = site.worker.start(*NCA, "serve", "--address", "auto", "--host", WORKER)
        site.wait_for(WORKER, 8000, gateway)
        url, headers = f"http://{WORKER}:8000/v1", {"Authorization": f"Bearer {secret}"}
        # Blank lines, to fill several pieces.
        file = '{"text": "I sell honey."}\n' + (" " * 1000 + "\n") * 1500 + '{"text": "I knit."}'
        assert http.post(f"{url}/import", content=file, headers=headers).json()["stored"] == 2
        assert "I sell honey." in http.get(f"{url}/export", headers=headers).text
        site.head.run(*NCA, "keys", "revoke", secret)
        eventually(lambda: http.get(f"{url}/memories", headers=headers).status_code == 401)
        site.worker.end(gateway)

    def test_a_user_moves_to_the_other_node_in_mid_conversation(self, site, http):
        before, replies, done = said(http, ANA), [], threading.Event()

        def talk():
            while not done.wait(0.1):
                replies.append(say(http, ANA, f"Crate {len(replies)} is packed.").status_code)

        (talker := threading.Thread(target=talk)).start()
        try:
            site.head.run(*NCA, "move", "--user", ANA, "--to", 1, "--address", "auto")
        finally:
            done.set()
            talker.join()
        assert set(replies) == {200}
        assert said(http, ANA) == before + [f"Crate {n} is packed." for n in range(len(replies))]
        assert files(site, ANA) == ["volume-1"]

    def test_a_frozen_shard_gives_its_users_503_and_holds_up_nobody_else(self, site, http):
        frozen = actors(http)["memory:1"]["pid"]
        site.worker.signal(frozen, "STOP")
        try:
            assert say(http, BEN, "Hello?").status_code == 503
            assert said(http, BEN) == 503
            assert all(say(http, f"newcomer {n}", "Hello.").is_success for n in range(4))
            assert http.get("/health").is_success
        finally:
            site.worker.signal(frozen, "CONT")
        eventually(lambda: said(http, BEN) != 503)

    def test_a_shard_on_an_empty_volume_serves_nobody_until_it_is_restored(self, site, http):
        before, file = said(http, BEN), site.root / "backup.zip"
        site.head.run(*NCA, "backup", file, "--address", "auto")
        shutil.rmtree(site.worker.volume / "shards")
        site.worker.signal(actors(http)["memory:1"]["pid"])

        def complaint():
            reply = http.get("/v1/memories", params={"user": BEN})
            assert reply.status_code == 503
            return reply.json()["error"]["message"]

        eventually(lambda: "does not find its files" in complaint())
        assert not list(site.worker.volume.rglob("*.db"))
        assert "does not find its files" in site.head.attempt(*NCA, "up").stderr
        # Without the address it would have to put the worker's users on the head.
        assert "--address" in site.head.attempt(*NCA, "restore", file).stderr
        site.head.run(*NCA, "restore", file, "--reclaim", "--address", "auto")
        assert said(http, BEN) == before

    def test_gateways_carry_on_after_down_and_up(self, site, http):
        before = said(http, BEN)
        assert "--address auto" in site.head.attempt(*NCA, "chat").stderr
        site.head.run(*NCA, "down")
        assert said(http, BEN) == 503
        site.head.run(*NCA, "up", **site.settings)
        eventually(lambda: said(http, BEN) == before)

    def test_no_kind_of_fault_loses_doubles_revives_mixes_or_hangs_anything(self, site):
        storm = Storm(site, seed=7, patience=PATIENCE)
        storm.blow(len(KINDS), Cast(talkers=4, forgetters=2, importers=1, mean_pause=3))
        assert storm.tally.violations == []
        assert set(storm.recoveries) == set(KINDS)
        work = storm.tally.spans
        assert len(work["messages"]) > 50
        assert all(work[kind] for kind in ("readings", "forgettings by id", "imports", "restores"))


def test_a_newcomer_needs_only_ray_start():
    """Here too `ray start` is given a home folder that keeps it from calling anybody."""
    with premises() as (root, variables):
        single = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        machine = Machine(root, root / "volume", HEAD, variables | single)
        try:
            with machine.network(), ScriptedModel() as model:
                machine.run(*RAY, "start", "--head", "--disable-usage-stats")
                chat = (*NCA, "chat", "--address", "auto")
                first = machine.attempt(*chat, input="I keep bees.\n", NCA_MODEL_URL=model.url)
                assert (first.stdout, first.stderr) == ("Noted, thank you.\n", "")
                # It learns of the model and of Redis from the cluster.
                assert machine.attempt(*chat, input="Hello.\n").stdout == first.stdout
            assert "bees" in machine.run(*NCA, "recall", "bees")
            assert "memory:0" in machine.run(*NCA, "status", "--address", "auto")
            redis = Path(redis_program()).name
            assert redis in machine.run("sh", "-c", "cat /proc/[0-9]*/comm; true")
            assert machine.run(*NCA, "down") == "Ended 10 actors.\n"
            ours = re.compile(f"{redis}|ray::nca")
            eventually(
                lambda: not ours.search(machine.run("sh", "-c", "cat /proc/[0-9]*/comm; true"))
            )
        finally:
            machine.power_off()
