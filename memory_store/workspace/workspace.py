"""The workspace of one user's memory."""

from nca.memory_store.knowledge.directives import Directives
from nca.memory_store.knowledge.tool_results import ToolResults
from nca.memory_store.search.search import Search
from nca.memory_store.workspace.items import Items
from nca.memory_store.workspace.journal import Journal
from nca.memory_store.workspace.outcomes import Outcomes
from nca.memory_store.workspace.procedures import Procedures
from nca.memory_store.workspace.scratchpads import Scratchpads
from nca.memory_store.workspace.spending import TokenSpending


class Workspace:
    journal: Journal
    procedures: Procedures
    tool_results: ToolResults

    def __init__(self, search: Search) -> None:
        file = search.file
        self.items = Items(file)
        self.scratchpads = Scratchpads(file, self.items)
        self.tool_results = ToolResults(search)
        self.journal = Journal(file, self.items, self.tool_results)
        self.procedures = Procedures(search, self.items)
        self.outcomes = Outcomes(file)
        self.directives = Directives(file)
        self.spending = TokenSpending(file, self.items)
