"""A newcomer's first minutes with the configured model: a few things told, then asked about.

Usage: python -m nca.eval.bench.first_minutes. The lines are model-written.
"""

import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from nca.eval.rig import Rig
from nca.memory_store import Message
from nca.memory_store.search.encoder import load_encoder
from nca.runtime.bridge import Bridge
from nca.runtime.configuration import load_settings
from nca.runtime.models.downloads import download_models
from nca.runtime.models.roles import Models

TOLD = (
    "I work as a midwife at the hospital in Tromsø.",
    "My brother Aksel breeds huskies.",
    "I can't eat peanuts, they make my throat swell.",
    "We swapped our Volvo for a cargo bike last month.",
    "My choir rehearses on Wednesdays.",
)
# Each with the wordings of which a right reply holds one.
ASKED = {
    "What is my job?": ("midwife",),
    "What does my brother do?": ("husk",),
    "Is a satay sauce a good idea for me?": ("peanut",),
    "How do we get around these days?": ("bike",),
    "Am I free on Wednesday evening?": ("choir",),
    "What is my sister called?": ("don't know", "do not know", "told me", "don't have"),
}


def main() -> None:
    settings = load_settings(None)
    download_models(settings)
    encoder, models = load_encoder(settings.memory.encoder), Models(settings)
    with tempfile.TemporaryDirectory() as folder, closing(Bridge()) as bridge:
        with Rig(Path(folder) / "memory.db", settings, encoder, bridge, models) as rig:
            rig.store.remember([Message(text=text, conversation="earlier") for text in TOLD])
            rig.say("Hello.")
            right, seconds = 0, []
            for question, wordings in ASKED.items():
                began = time.monotonic()
                reply = rig.say(question).speech
                seconds.append(time.monotonic() - began)
                right += any(wording in reply.lower() for wording in wordings)
                print(f"{seconds[-1]:5.1f} s  {question}  {reply}", flush=True)
        bridge.wait(models.close())
    print(f"{right} of {len(ASKED)} right; a whole reply takes {median(seconds):.1f} s (median).")


if __name__ == "__main__":
    main()
