"""Real shards on real files, in this process, so that one can die at any chosen step."""

import asyncio
import shutil
from functools import cache

import pytest

from nca.memory_store import Message
from nca.memory_store.errors import (
    ConflictError,
    InvalidInputError,
    NotFoundError,
    UnavailableError,
)
from nca.memory_store.storage.paths import memory_file, shard_folder, user_key
from nca.runtime.cluster import gathering
from nca.runtime.cluster.shards import backups
from nca.runtime.cluster.shards.peers import DownError
from nca.runtime.cluster.shards.routing import Router
from nca.runtime.cluster.shards.shard import Shard
from nca.runtime.settings import ClusterSettings, Settings
from support.commands import open_memory

# Their keys are even and odd, so they begin on shards 0 and 1.
ANA, BEN = "zq1000x", "zq1002x"


class Wire:
    """Calls to one shard. `before` and `after` may raise, as the wire or a process would fail."""

    answering = True

    def __init__(self, folder, number):
        self._folder, self._number = folder, number

    async def call(self, method, *args):
        step = args[0] if method == "on_register" else method
        self._folder.before(self._number, step)
        result = await getattr(self._folder.shards[self._number], method)(*args)
        self._folder.after(self._number, step)
        return result

    call_once = call

    async def stream_once(self, method, *args):
        self._folder.before(self._number, method)
        async for part in getattr(self._folder.shards[self._number], method)(*args):
            self._folder.after(self._number, method)
            yield part


class Folder:
    def __init__(self, path, count=2):
        self.path, self.shards = path, []
        self.restart(count)

    def restart(self, count=2):
        for shard in self.shards:
            shard.stores.close()
        self.before = self.after = lambda *_: None
        settings = Settings(data_dir=self.path, cluster=ClusterSettings(shards=count))
        self.shards = [Shard(n, settings, lambda n: Wire(self, n)) for n in range(count)]
        self.router = Router(lambda n: Wire(self, n), count)

    async def tell(self, user, text):
        await self.router.memory(user_key(user)).remember([Message(text=text)])

    async def texts(self, user):
        page = await self.router.memory(user_key(user)).memories()
        return [trace.text for trace in reversed(page.memories)]

    def move(self, user, to):
        return self.router.move(user_key(user), to)

    def copies(self, user):
        found = self.path.rglob(f"{user_key(user)}.*")
        return [path for path in found if not path.name.endswith(("-wal", "-shm"))]

    def file(self, user, shard):
        return memory_file(shard_folder(self.path, shard), user_key(user))


@pytest.fixture
def wait():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture
def folder(tmp_path, wait):
    """Two shards, with one user on each."""
    folder = Folder(tmp_path / "data")
    wait(folder.shards[1].mount())
    wait(folder.tell(ANA, "I keep bees."))
    wait(folder.tell(BEN, "I row."))
    assert folder.copies(ANA) + folder.copies(BEN) == [folder.file(ANA, 0), folder.file(BEN, 1)]
    yield folder
    folder.restart()


def test_a_user_who_is_moved_to_and_fro_while_talking_loses_nothing(folder, wait):
    said = [f"Line {n}." for n in range(30)]

    async def talk():
        for text in said:
            await folder.tell(ANA, text)

    async def shuffle():
        # Another process's, so that the talker finds out only by being redirected.
        router, talking, moves = Router(folder.router.shard, 2), asyncio.create_task(talk()), 0
        while not talking.done():
            moves += 1
            await router.move(user_key(ANA), moves % 2)
            await asyncio.sleep(0.02)
        await talking
        return moves

    moves = wait(shuffle())
    assert moves > 1
    assert wait(folder.texts(ANA)) == ["I keep bees.", *said]
    assert folder.copies(ANA) == [folder.file(ANA, moves % 2)]


@pytest.mark.parametrize(
    "step", ["begin_move", "create_file", "write_file", "receive", "commit_move", "settle"]
)
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_move_that_dies_at_any_step_leaves_one_whole_memory(folder, wait, step, when):
    def fail_from_here(_, reached):
        if reached == step:
            folder.before = lambda *_: fail_from_here(None, step)
            raise DownError("Everything is down.")

    setattr(folder, when, fail_from_here)
    with pytest.raises(DownError):
        wait(folder.move(BEN, 0))
    folder.restart()
    wait(folder.tell(BEN, "I still row."))
    for shard in folder.shards:
        wait(shard.clean_up(0))
    assert wait(folder.texts(BEN)) == ["I row.", "I still row."]
    is_committed = step == "settle" or (step, when) == ("commit_move", "after")
    assert folder.copies(BEN) == [folder.file(BEN, 0 if is_committed else 1)]


def test_a_commit_that_arrives_after_the_move_was_given_up_does_nothing(folder, wait):
    root, late = folder.shards[0], []
    on_register = root.on_register

    async def delaying(method, *args):
        if method != "commit_move":
            return await on_register(method, *args)
        late.append(on_register(method, *args))
        raise DownError("No answer.")

    root.on_register = delaying
    with pytest.raises(DownError):
        wait(folder.move(BEN, 0))
    wait(folder.tell(BEN, "I still row."))
    wait(late.pop())
    wait(root.clean_up(0))
    assert folder.copies(BEN) == [folder.file(BEN, 1)]
    assert wait(root.whereabouts(user_key(BEN))) == 1


def test_a_file_that_another_program_has_open_stays_where_it_is(folder, wait):
    with open_memory(BEN, folder.path) as memory:
        with pytest.raises(ConflictError, match="Another program"):
            wait(folder.move(BEN, 0))
        memory.remember([Message(text="I sail.")])
    assert wait(folder.texts(BEN)) == ["I row.", "I sail."]
    with pytest.raises(NotFoundError):
        wait(folder.move("nobody", 0))


def test_users_of_a_living_shard_are_found_while_shard_0_is_down(folder, wait):
    def root_is_down(number, _):
        if number == 0:
            raise DownError("Shard 0 is down.")

    folder.router, folder.before = Router(folder.router.shard, 2), root_is_down
    assert wait(folder.texts(BEN)) == ["I row."]
    for user in (ANA, "a stranger"):
        with pytest.raises(DownError):
            wait(folder.texts(user))


def test_users_stay_where_they_are_when_shards_are_added_and_wait_when_theirs_goes(folder, wait):
    folder.restart(3)
    assert (wait(folder.texts(ANA)), wait(folder.texts(BEN))) == (["I keep bees."], ["I row."])
    folder.restart(1)
    assert wait(folder.texts(ANA)) == ["I keep bees."]
    for asking in (folder.texts(BEN), folder.tell(BEN, "Hello?")):
        with pytest.raises(UnavailableError, match=r"cluster\.shards = 2"):
            wait(asking)
    assert folder.copies(BEN) == [folder.file(BEN, 1)]


def test_a_folder_from_before_there_were_shards_keeps_its_users(tmp_path, wait):
    folder = Folder(tmp_path, count=1)
    wait(folder.tell(BEN, "I row."))
    assert not (tmp_path / "shards.db").exists()
    folder.restart(2)
    assert wait(folder.texts(BEN)) == ["I row."]
    assert folder.copies(BEN) == [folder.file(BEN, 0)]


def lose_shard_1(path):
    shutil.rmtree(path / "shards")


def lose_one_file(path):
    memory_file(path / "shards" / "1", user_key(BEN)).unlink()


def lose_shard_0(path):
    (path / "shards.db").unlink()
    shutil.rmtree(path / "users")


@pytest.mark.parametrize(
    ("lose", "user"), [(lose_shard_1, BEN), (lose_one_file, BEN), (lose_shard_0, ANA)]
)
def test_a_memory_whose_file_is_gone_is_unavailable_and_not_empty(folder, wait, lose, user):
    folder.restart()
    lose(folder.path)
    for asking in (folder.texts(user), folder.tell(user, "Hello?")):
        with pytest.raises(UnavailableError, match="nca restore"):
            wait(asking)
    for create in (False, True):
        with (
            pytest.raises(UnavailableError, match="shard"),
            open_memory(user, folder.path, create=create),
        ):
            pass
    assert folder.copies(user) == []


@pytest.mark.parametrize("lose", [lose_shard_1, lose_one_file, lose_shard_0])
def test_a_backup_brings_back_what_was_lost_and_leaves_the_rest(folder, wait, tmp_path, lose):
    wait(backups.back_up(folder.router, file := tmp_path / "backup.zip"))
    spared = BEN if lose is lose_shard_0 else ANA
    wait(folder.tell(spared, "This is newer."))
    folder.restart()
    lose(folder.path)
    tally = wait(backups.restore(folder.router, file, only=None, replace=False, reclaim=True))
    assert (tally.users, tally.kept) == (1, 1)
    folder.restart()
    assert [wait(folder.texts(user))[0] for user in (ANA, BEN)] == ["I keep bees.", "I row."]
    assert wait(folder.texts(spared))[-1] == "This is newer."


def test_a_command_finds_a_user_on_any_local_shard_and_registers_a_new_one(folder, wait):
    with open_memory(BEN, folder.path, create=False) as memory:
        assert memory.recall("row")[0].text == "I row."
    newcomer = "zq1004x"  # whom the router would give to shard 1
    with open_memory(newcomer, folder.path) as memory:
        wait(folder.tell(newcomer, "I knit."))
        assert memory.memories().total == 1
    assert folder.copies(newcomer) == [folder.file(newcomer, 0)]


def test_a_command_that_is_told_of_a_cluster_takes_nobody_for_new(tmp_path, monkeypatch):
    monkeypatch.setenv("NCA_CLUSTER__SHARDS", "2")
    with (
        pytest.raises(UnavailableError, match="may be on another shard"),
        open_memory(BEN, tmp_path, create=False),
    ):
        pass


@pytest.mark.parametrize("count", [1, 2])
def test_a_data_folder_that_is_moved_is_not_made_again(tmp_path, wait, count):
    (path := tmp_path / "data").mkdir()
    folder = Folder(path, count)
    wait(folder.shards[-1].mount())
    wait(folder.tell(ANA, "I keep bees."))
    path.rename(moved := tmp_path / "moved")
    for refused in (folder.tell(ANA, "I sing."), folder.tell(BEN, "I row."), folder.texts(BEN)):
        with pytest.raises(UnavailableError, match="moved or removed"):
            wait(refused)
    assert not path.exists()
    path.mkdir()
    with pytest.raises(UnavailableError, match="moved or removed"):
        wait(folder.tell(BEN, "I row."))
    moved.replace(path)
    assert wait(folder.texts(ANA)) == ["I keep bees."]


def test_an_empty_file_that_an_earlier_release_left_does_not_cost_a_move_its_copy(folder, wait):
    folder.file(ANA, 1).touch()
    wait(folder.move(ANA, 1))
    assert wait(folder.texts(ANA)) == ["I keep bees."]


def test_a_shard_refuses_a_name_that_is_not_an_operation_and_makes_no_file(folder, wait):
    memory = folder.router.memory(user_key("newcomer"))
    for refused in (memory.close, memory.sleep, memory.upkeep.epoch.repeatable):
        with pytest.raises(InvalidInputError, match="no operation"):
            wait(refused())
    assert folder.copies("newcomer") == []


def test_only_an_operation_that_may_be_repeated_is_sent_again(folder, wait, monkeypatch):
    once = []

    async def call_once(wire, method, call):
        once.append(call.operation)
        return await wire.call(method, call)

    monkeypatch.setattr(Wire, "call_once", call_once)
    memory = folder.router.memory(user_key(ANA))
    wait(memory.recall("bees"))
    (id,) = wait(memory.remember([Message(text="I sing.", id="song")]))
    assert once == []
    wait(memory.remember([Message(text="I hum.")]))
    wait(memory.forget(id))
    assert once == ["remember", "forget"]


def test_calls_that_pile_up_share_a_round_trip_and_fail_one_by_one(folder, wait, monkeypatch):
    monkeypatch.setattr(gathering, "GATHER_SECONDS", 60)
    router = Router(cache(lambda n: Wire(folder, n)), 2)
    ana, ben, newcomer = (router.memory(user_key(user)) for user in (ANA, BEN, "newcomer"))
    steps = []

    async def read():
        asked = (ana.memories(), ana.get("missing"), ben.memories(), ana.memories())
        return await asyncio.gather(*asked, return_exceptions=True)

    wait(read())
    folder.before = lambda _, step: steps.append(step)
    first, missing, bens, again = wait(read())
    assert sorted(steps) == ["perform", "perform", "perform_together"]
    assert isinstance(missing, NotFoundError)
    for page, user in ((first, ANA), (again, ANA), (bens, BEN)):
        assert [trace.text for trace in reversed(page.memories)] == wait(folder.texts(user))
    wait(folder.move(ANA, 1))
    for page in wait(read())[::3]:
        assert [trace.text for trace in page.memories] == ["I keep bees."]
    assert not wait(newcomer.memories()).memories


def test_messages_whose_shared_answer_is_lost_are_stored_once(folder, wait):
    ana = Router(cache(lambda n: Wire(folder, n)), 2).memory(user_key(ANA))
    said, lost = [Message(text=f"Line {n}.", id=str(n)) for n in range(5)], []

    def lose(_, step):
        if step == "perform_together":
            lost.append(step)
            raise DownError("The wire broke.")

    async def tell():
        await ana.memories()
        return await asyncio.gather(*(ana.remember([message]) for message in said))

    folder.after = lose
    assert len({id for (id,) in wait(tell())}) == len(said)
    assert lost
    assert sorted(wait(folder.texts(ANA))) == ["I keep bees.", *(one.text for one in said)]
