"""What experience tells a model that is about to use tools."""

from collections.abc import Mapping

from nca.configs import wording
from nca.memory_store.text.excerpts import quoted
from nca.memory_store.workspace.outcomes import Expectation
from nca.memory_store.workspace.procedures import Advice, Lesson
from nca.runtime.executive.tools.confirmation import shown
from nca.runtime.executive.tools.toolbox import Kit
from nca.runtime.models.chat import Json

UNRELIABLE = Expectation(reward=0.35, weight=1.5)
MOST_STEPS = 12


def offered(kit: Kit, expected: Mapping[str, Expectation]) -> list[Json]:
    """A tool that keeps failing comes last, with a warning. It stays, so that it can recover."""

    def is_unreliable(name: str) -> bool:
        reward, weight = expected.get(name, Expectation())
        return reward < UNRELIABLE.reward and weight > UNRELIABLE.weight

    tools = [kit[name].tool for name in sorted(kit, key=is_unreliable)]
    return [
        tool.model_copy(
            update={"description": wording("tools", "unreliable", text=tool.description)}
        ).offered()
        if is_unreliable(tool.name)
        else tool.offered()
        for tool in tools
    ]


def lines(know_how: Advice) -> list[str]:
    procedures = [
        wording(
            "tools",
            "procedure",
            goal=quoted(one.goal),
            times=one.successes,
            steps=_steps(one.tools),
        )
        for one in know_how.procedures
    ]
    return [*procedures, *map(_lesson, know_how.lessons)]


def _lesson(lesson: Lesson) -> str:
    goal, mishap = quoted(lesson.goal), lesson.failed_call
    if mishap is None:
        return wording("tools", "lesson_sequence", goal=goal, steps=_steps(lesson.tools))
    call, reason = shown([mishap.call], 160), quoted(mishap.reason)
    return wording("tools", f"lesson_{mishap.state}", goal=goal, call=call, reason=reason)


def _steps(tools: tuple[str, ...]) -> str:
    return ", then ".join(tools[:MOST_STEPS]) + (", and so on" if len(tools) > MOST_STEPS else "")
