"""Feedback on replies, and the check-in for a user who has been away."""

from fastapi import APIRouter
from pydantic import StrictBool

from nca.memory_store.records import Name, Record
from nca.runtime.executive.regulation.check_in import CheckIn, check_in
from nca.runtime.gateway.access.identity import DEFAULT_USER
from nca.runtime.gateway.gateway import TheCaller, TheGateway, TheUser
from nca.runtime.gateway.http.bodies import JsonRoute
from nca.runtime.gateway.http.fields import Body
from nca.runtime.loop.feedback import Feedback, give_feedback

router = APIRouter(prefix="/v1", tags=["regulation"], route_class=JsonRoute)


class Verdict(Body):
    user: Name = DEFAULT_USER
    turn: Name
    conversation: Name | None = None
    good: StrictBool


class CheckInReply(Record):
    check_in: CheckIn | None


@router.post("/feedback")
async def judge_turn(verdict: Verdict, gateway: TheGateway, caller: TheCaller) -> Feedback:
    """Say whether a reply was good. A second verdict on a turn replaces the first."""
    memory = gateway.service.memory(caller.user_for(verdict.user))
    return await give_feedback(memory, verdict.turn, verdict.conversation, good=verdict.good)


@router.get("/check-in")
async def get_check_in(gateway: TheGateway, user: TheUser) -> CheckInReply:
    """Something to say to a user who has been silent for long, or null."""
    service = gateway.service
    return CheckInReply(check_in=await check_in(service.memory(user), service.settings.drives))
