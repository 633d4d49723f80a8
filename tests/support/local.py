"""The subminds' view of memory and of the light model, with no actors between."""

import json

from nca.runtime.models.structured import Asker


class LocalMemory:
    def __init__(self, parts):
        self.parts = parts

    async def run(self, job, /, *args, **kwargs):
        return job(self.parts, *args, **kwargs)


def answering(**answer):
    """A light model that gives this answer to whatever it is asked."""

    async def send(request):
        return json.dumps(answer)

    return Asker(send)
