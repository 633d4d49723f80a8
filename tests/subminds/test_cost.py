"""What a conversation costs in background calls, on the profile that makes the most."""

from datetime import UTC, datetime, timedelta

from nca import subminds
from nca.eval.subminds.cases import Case, Exchange, written
from nca.eval.subminds.evaluation import report
from nca.eval.subminds.playing import play
from nca.memory_store import Message
from nca.memory_store.search.encoder import load_encoder
from nca.runtime.bridge import Bridge
from nca.runtime.configuration import load_settings
from nca.runtime.models.structured import Asker
from nca.subminds.checking import CallBudget
from nca.subminds.contract import Finding, Lead

# Reading is allowed 0.15 calls a message, and a turn is two messages.
LEFT_BY_READING = 1 - 2 * 0.15


def test_a_turn_costs_under_one_background_call_on_hosted(model, monkeypatch):
    """A mix with far more to find than real talk has, all in one memory."""
    monkeypatch.setenv("NCA_MODEL_URL", model.url)
    cases, asked = list(written("tuning"))[::5], []
    days = [datetime(2026, 5, 13, tzinfo=UTC) + timedelta(day) for day in range(len(cases))]
    exchanges = [
        Exchange(
            message=Message(text=one.message.text, at=day, conversation=str(day)),
            reply=one.reply,
        )
        for day, case in zip(days, cases, strict=True)
        for one in case.exchanges
    ]
    life = Case(group="life", before=[m for c in cases for m in c.before], exchanges=exchanges)

    async def send(request):
        asked.append(request)
        return '{"note": "", "evidence": [], "verdict": "no"}'

    bridge = Bridge()
    turns = play(life, load_settings("hosted"), load_encoder("english"), bridge, Asker(send))
    bridge.close()
    calls = len(asked) + sum(turn.unsure for turn in turns)
    assert 0 < calls <= LEFT_BY_READING * len(turns)
    (cost,) = report([(life, turns)], None).sections[0].tables[-1].rows
    assert cost[-1] == calls / len(turns)


def test_a_submind_that_finds_something_every_turn_still_keeps_to_its_share():
    budget, lead = CallBudget(), Lead(finding=Finding(text="?"), sure=False, evidence=())
    granted = [budget.grants(lead) for _ in range(1000)]
    assert all(granted[:4])
    assert 0.5 < len(subminds.NAMES) * sum(granted) / 1000 < LEFT_BY_READING


def test_faint_leads_leave_calls_for_better_ones():
    budget, lead = CallBudget(), Lead(finding=Finding(text="?"), sure=False, evidence=())
    faint = [budget.grants(lead.model_copy(update={"faint": True})) for _ in range(100)]
    assert faint[0] and not all(faint)
    assert budget.grants(lead) and budget.grants(lead)
