"""The scripted model as a process that can be killed: HOST PORT FILE.

It repeats every user's word that it is shown, and notes in FILE each prompt that has two.
"""

import json
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from nca.eval.bench.gateway_crowd import OWN_WORD
from nca.eval.scripted import ScriptedModel, agreeable, schema_name
from nca.runtime.models.chat import Json

# So that faults fall in the middle of replies too.
SECONDS_A_WORD = 0.03


class _Model(ScriptedModel):
    def __init__(self, host: str, port: int, mixed_prompts: Path) -> None:
        self._place, self._mixed_prompts = (host, port), mixed_prompts
        super().__init__(self._reply)

    def server_bind(self) -> None:
        self.server_address = self._place
        super().server_bind()

    def _reply(self, body: Json) -> Iterator[str]:
        words = sorted(set(OWN_WORD.findall(json.dumps(body["messages"]))))
        if len(words) > 1:
            with self._mixed_prompts.open("a") as file:
                print(*words, file=file)
        speech = f"Noted, about {' and '.join(words) or 'that'}. Do go on."
        if schema_name(body) not in (None, "cognition"):
            yield agreeable(body)
            return
        reply = json.dumps({"speech": speech}) if schema_name(body) else speech
        for word in re.findall(r"\s*\S+", reply):
            time.sleep(SECONDS_A_WORD)
            yield word


if __name__ == "__main__":
    host, port, file = sys.argv[1:]
    _Model(host, int(port), Path(file)).serve_forever()
