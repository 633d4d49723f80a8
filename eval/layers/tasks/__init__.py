"""Twenty model-written tasks, in the order in which they are played on one memory.

Those with tools come first, while the portrait is empty, so that their prompts share a prefix.
"""

from nca.eval.layers.session import Task
from nca.eval.layers.tasks import acting, perceiving, regulating, remembering, working

CATEGORIES: dict[str, tuple[Task, ...]] = {
    "acting": acting.TASKS,
    "regulating": regulating.TASKS,
    "working memory": working.TASKS,
    "perceiving": perceiving.TASKS,
    "remembering": remembering.TASKS,
}
