"""Decides how a chat request is answered: as whose turn, in which conversation, or as no turn."""

from collections.abc import AsyncGenerator, MutableMapping
from dataclasses import replace

from starlette.datastructures import Headers

from nca.memory_store.histories.records import History
from nca.memory_store.records import checked_text
from nca.runtime.gateway.access import open_webui
from nca.runtime.gateway.access.identity import Caller
from nca.runtime.gateway.chat import models
from nca.runtime.gateway.chat.answering import Answerer
from nca.runtime.gateway.chat.client_jobs import TASK_HEADERS
from nca.runtime.gateway.chat.request import CompletionRequest
from nca.runtime.gateway.chat.transcript import Transcript
from nca.runtime.gateway.errors import RefusedError
from nca.runtime.gateway.gateway import Gateway
from nca.runtime.gateway.http.names import named_in
from nca.runtime.models.chat import Delta


def answer(
    body: CompletionRequest,
    headers: Headers,
    caller: Caller,
    gateway: Gateway,
    reply_headers: MutableMapping[str, str],
) -> AsyncGenerator[Delta]:
    """`reply_headers` gets the reply's own headers, before its first piece."""
    served_by = models.served_by(body.model, caller, gateway.service.settings)
    transcript = Transcript(body.messages)
    answerer = Answerer(gateway, transcript, body.options, served_by)
    if body.model == models.PLAIN:
        return answerer.without_memory()
    if any(headers.get(name) for name in TASK_HEADERS) or not transcript.is_from_user:
        return answerer.guarded(answerer.without_memory())
    user = caller.chat_user(body.user or body.safety_identifier)
    history = _history(transcript, headers)
    if open_webui.is_temporary(headers):
        return answerer.privately(user, history)
    private, chat = body.model == models.PRIVATE, (user, history.conversation)
    private_earlier = gateway.private_messages.note(chat, transcript.said, private=private)
    if private:
        return answerer.privately(user, history)
    if private_earlier:
        answerer = replace(answerer, transcript=transcript.without(private_earlier))
        history = _history(answerer.transcript, headers)
    return answerer.with_memory(user, history, reply_headers)


def _history(transcript: Transcript, headers: Headers) -> History:
    exchanges = transcript.exchanges()
    if not exchanges[-1].said.strip():
        raise RefusedError(400, "invalid_input", "The user's message is empty.", param="messages")
    checked_text(exchanges[-1].said)
    if exchanges[-1].reply.strip():
        checked_text(exchanges[-1].reply, "reply to continue")
    ours, theirs = named_in(headers, "X-NCA-Conversation"), open_webui.saved_chat(headers)
    return History(
        exchanges=exchanges,
        conversation=ours or theirs,
        whole=bool(theirs and not ours),
        retry=headers.get("x-stainless-retry-count", "0") != "0",
        resumes=transcript.resumes,
        results=transcript.earlier_results(),
    )
