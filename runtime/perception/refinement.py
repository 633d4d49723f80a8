"""The light model's pass, which resolves what rules cannot: "and her?" becomes a question."""

from pydantic import Field

from nca.memory_store.language.excerpts import quoted
from nca.memory_store.records import Record
from nca.subminds.contract import Ask, Kind, Percept


class Reading(Record):
    kind: Kind
    driving_question: str = Field(max_length=200)
    personal: bool
    entities: list[str] = Field(max_length=6)


async def refine(percept: Percept, text: str, previous: str, ask: Ask) -> Percept:
    """The model may add to the reflex, but cannot take a question or a feeling away from it."""
    reading = await ask("perception", Reading, message=quoted(text), previous=quoted(previous, 300))
    question = reading.driving_question.strip() if reading.kind in ("question", "request") else ""
    named = [name for name in reading.entities if name and name in f"{previous} {text}"]
    return percept.model_copy(
        update={
            "kind": reading.kind if percept.kind == "statement" and question else percept.kind,
            "driving_question": question or percept.driving_question,
            "personal": percept.personal or (bool(question) and reading.personal),
            "entities": tuple(dict.fromkeys([*percept.entities, *named])),
            "refined": True,
        }
    )
