from nca.memory_store.agent.activity import UserActivity
from nca.memory_store.agent.remarks import Remarks
from nca.memory_store.agent.tasks import Tasks
from nca.memory_store.agent.tools import ToolCalls
from nca.memory_store.agent.turns import Turns
from nca.memory_store.browsing.counts import Counts
from nca.memory_store.browsing.memories import Browsing
from nca.memory_store.browsing.people import People
from nca.memory_store.browsing.search_box import SearchBox
from nca.memory_store.histories.histories import Histories
from nca.memory_store.knowledge.portrait.index import PortraitIndex
from nca.memory_store.knowledge.sleep.background import Background
from nca.memory_store.knowledge.sleep.run import AwaitedSleeping
from nca.memory_store.knowledge.tool_results import ToolResults
from nca.memory_store.operations import Awaited
from nca.memory_store.storage.titles import Titles
from nca.memory_store.store import MemoryStore
from nca.memory_store.transfer.past_imports import PastImports
from nca.memory_store.upkeep import Upkeep
from nca.memory_store.workspace.journal import Journal
from nca.memory_store.workspace.procedures import Procedures

class _Upkeep(Upkeep, Awaited): ...
class _Histories(Histories, Awaited): ...
class _PastImports(PastImports, Awaited): ...
class _Titles(Titles, Awaited): ...
class _Background(Background, Awaited): ...
class _PortraitIndex(PortraitIndex, Awaited): ...
class _Browsing(Browsing, Awaited): ...
class _SearchBox(SearchBox, Awaited): ...
class _People(People, Awaited): ...
class _Counts(Counts, Awaited): ...
class _Journal(Journal, Awaited): ...
class _Procedures(Procedures, Awaited): ...
class _ToolResults(ToolResults, Awaited): ...
class _Turns(Turns, Awaited): ...
class _ToolCalls(ToolCalls, Awaited): ...
class _Tasks(Tasks, Awaited): ...
class _Remarks(Remarks, Awaited): ...
class _UserActivity(UserActivity, Awaited): ...

class _Workspace:
    journal: _Journal
    procedures: _Procedures
    tool_results: _ToolResults

class Memory(Awaited):
    histories: _Histories
    past_imports: _PastImports
    titles: _Titles
    upkeep: _Upkeep
    sleeping: AwaitedSleeping
    background: _Background
    index: _PortraitIndex
    browsing: _Browsing
    search_box: _SearchBox
    people: _People
    counts: _Counts
    workspace: _Workspace
    turns: _Turns
    tools: _ToolCalls
    tasks: _Tasks
    remarks: _Remarks
    activity: _UserActivity
    remember = MemoryStore.remember
    recall = MemoryStore.recall
    context = MemoryStore.context
    facts = MemoryStore.facts
    fact_history = MemoryStore.fact_history
    edit_fact = MemoryStore.edit_fact
    remove_fact = MemoryStore.remove_fact
    themes = MemoryStore.themes
    story = MemoryStore.story
    portrait = MemoryStore.portrait
    get = MemoryStore.get
    memories = MemoryStore.memories
    conversations = MemoryStore.conversations
    edit = MemoryStore.edit
    pin = MemoryStore.pin
    forget = MemoryStore.forget
    about = MemoryStore.about
    forget_conversation = MemoryStore.forget_conversation
    forget_all = MemoryStore.forget_all
    import_file = MemoryStore.import_file
    imports = MemoryStore.imports
    forget_import = MemoryStore.forget_import
    export = MemoryStore.export
