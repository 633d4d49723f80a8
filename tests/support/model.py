"""A scripted model that remembers what it was asked."""

from nca.eval.scripted import ScriptedModel, agreeable, schema_name


class RecordingModel(ScriptedModel):
    """`reply` scripts the turns, and `answers[prompt name]` the background calls."""

    def __init__(self, **options):
        super().__init__(self._answer, **options)
        self.reset()

    def reset(self):
        self.reply = agreeable
        self.answers = {}
        self.calls = []

    @property
    def turns(self):
        return [body for body in self.calls if _is_turn(body)]

    @property
    def last_prompt(self):
        """The newest message of the newest turn: memories, notes, then what the user typed."""
        return self.turns[-1]["messages"][-1]["content"]

    def _answer(self, body):
        self.calls.append(body)
        script = self.reply if _is_turn(body) else self.answers.get(schema_name(body), agreeable)
        return script(body) if callable(script) else script


def _is_turn(body):
    background = body.get("temperature") == 0 and "max_tokens" in body
    return schema_name(body) in (None, "cognition") or not background
