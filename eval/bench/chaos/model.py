"""The scripted model as a process that can be killed: HOST PORT FILE.

It repeats every user's word and secret that it is shown, reads each statement into a fact, and
notes in FILE what each prompt held.
"""

import json
import random
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nca.eval.bench.chaos.words import MARK, OWN_WORD, SECRET
from nca.eval.scripted import ScriptedModel, agreeable, schema_name
from nca.runtime.models.chat import Json

# So that faults fall in the middle of replies and readings too.
SECONDS_A_WORD = 0.01
READING_SECONDS = 0.3
# A message that is read twice gets other words, as from a real model, and so shows as two facts.
_VERBS = ("says", "notes", "mentions", "states", "reports", "remarks", "writes", "adds")
_STATEMENT = re.compile(r'^(m\d+) user: (".*\.")$', re.MULTILINE)


class Prompt(NamedTuple):
    """`at` is on the monotonic clock, which all the machines share."""

    at: float
    kind: str
    users: list[str]
    secrets: list[str]
    mark: int

    @classmethod
    def of(cls, body: Json) -> "Prompt":
        text = json.dumps(body["messages"])
        users, secrets = (sorted(set(words.findall(text))) for words in (OWN_WORD, SECRET))
        mark = max(map(int, MARK.findall(text)), default=0)
        return cls(time.monotonic(), schema_name(body) or "speech", users, secrets, mark)


def prompts_in(file: Path) -> list[Prompt]:
    lines = file.read_text().splitlines() if file.exists() else []
    return [Prompt(*json.loads(line)) for line in lines]


def reading(body: Json) -> str:
    shown = body["messages"][-1]["content"]
    statements = {id: json.loads(text) for id, text in _STATEMENT.findall(shown)}
    changes = [
        {
            "op": "add",
            "message": id,
            "quote": text,
            "text": f"The user {random.choice(_VERBS)}: {text}",
        }
        for id, text in statements.items()
    ]
    gists = [{"conversation": "c1", "text": text} for text in list(statements.values())[:1]]
    return json.dumps({"language": "en", "changes": changes, "gists": gists})


class _Model(ScriptedModel):
    def __init__(self, host: str, port: int, prompts: Path) -> None:
        self._place, self._prompts = (host, port), prompts.open("ab", buffering=0)
        super().__init__(self._reply)

    def server_bind(self) -> None:
        self.server_address = self._place
        super().server_bind()

    def _reply(self, body: Json) -> Iterator[str]:
        prompt = Prompt.of(body)
        self._prompts.write(f"{json.dumps(prompt)}\n".encode())
        if prompt.kind == "reading":
            time.sleep(READING_SECONDS)
            yield reading(body)
        elif prompt.kind in ("speech", "cognition"):
            repeats = "".join(f" The password is {secret}." for secret in prompt.secrets)
            speech = f"Noted, about {' and '.join(prompt.users) or 'that'}.{repeats} Do go on."
            reply = speech if prompt.kind == "speech" else json.dumps({"speech": speech})
            for word in re.findall(r"\s*\S+", reply):
                time.sleep(SECONDS_A_WORD)
                yield word
        else:
            yield agreeable(body)


if __name__ == "__main__":
    host, port, file = sys.argv[1:]
    _Model(host, int(port), Path(file)).serve_forever()
