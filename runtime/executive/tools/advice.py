"""What experience tells a model that is about to use tools."""

from nca.configs import wording
from nca.memory_store.agent.records import RegulationState
from nca.memory_store.text.excerpts import quoted
from nca.memory_store.workspace.outcomes import Expectation
from nca.memory_store.workspace.procedures import Advice, Lesson
from nca.runtime.executive.tools.confirmation import shown
from nca.runtime.executive.tools.toolbox import ServedTool, Tools

UNRELIABLE = Expectation(reward=0.35, weight=1.5)
MOST_STEPS = 12


def reliable_first(tools: Tools, known: RegulationState, domain: str) -> Tools:
    """A tool that keeps failing comes last, with a warning. It stays, so that it can recover."""
    expected = known.expected.get(("tool", domain), {})
    reliable, unreliable = {}, {}
    for name, (tool, server) in tools.items():
        reward, weight = expected.get(name, Expectation())
        if reward < UNRELIABLE.reward and weight > UNRELIABLE.weight:
            warned = {"description": wording("tools", "unreliable", text=tool.description)}
            unreliable[name] = ServedTool(tool.model_copy(update=warned), server)
        else:
            reliable[name] = tools[name]
    return reliable | unreliable


def lines(advice: Advice) -> list[str]:
    procedures = [
        wording(
            "tools",
            "procedure",
            goal=quoted(one.goal),
            times=one.successes,
            steps=_steps(one.tools),
        )
        for one in advice.procedures
    ]
    return [*procedures, *map(_lesson, advice.lessons)]


def _lesson(lesson: Lesson) -> str:
    goal, failed = quoted(lesson.goal), lesson.failed_call
    if failed is None:
        return wording("tools", "lesson_sequence", goal=goal, steps=_steps(lesson.tools))
    call, reason = shown([failed.call], 160), quoted(failed.reason)
    return wording("tools", f"lesson_{failed.state}", goal=goal, call=call, reason=reason)


def _steps(tools: tuple[str, ...]) -> str:
    return ", then ".join(tools[:MOST_STEPS]) + (", and so on" if len(tools) > MOST_STEPS else "")
