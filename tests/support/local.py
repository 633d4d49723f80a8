"""The light model, with no actors or server between."""

import json

from nca.runtime.models.structured import Asker


def answering(**answer):
    """A light model that gives this answer to whatever it is asked."""

    async def send(request):
        return json.dumps(answer)

    return Asker(send)
