"""A scripted reader: it notes what it was told to, wherever a prompt shows the words."""

import json
import re


def note(quote, text, *, op="add", of=None, **fields):
    """`of` is some words of the known fact that it changes."""
    return {"op": op, "quote": quote, "text": text, "of": of, **fields}


def read(prompt, notes, entities=(), ratings=(), gist="They talked.", **others):
    """The answer to a reading's prompt. `entities` and `ratings` name messages by their words."""
    lines = re.findall(r"^(m\d+) [^:]*: (.*)", prompt, re.MULTILINE)
    known = dict(re.findall(r"^(f\d+) (.*)", prompt, re.MULTILINE))

    def holding(words):
        return [id for id, text in lines if words in json.loads(text)]

    changes = []
    for one in notes:
        for id in holding(one.get("at", one["quote"]))[:1]:
            facts = [fact for fact, line in known.items() if one["of"] and one["of"] in line]
            fact = facts[0] if facts else f"n{len(changes)}"
            known[fact] = f"{known.get(fact, '')} {one['text']}"
            changes.append(one | {"message": id, "fact": fact})
    return {
        "changes": changes,
        "entities": [one | {"messages": holding(one["at"])} for one in entities],
        "ratings": [one | {"message": id} for one in ratings for id in holding(one["at"])],
        "gists": [
            {"conversation": id, "text": gist} for id in re.findall(r"^## (c\d+)", prompt, re.M)
        ],
        **others,
    }


def ids_of(prompt, *words):
    """The short ids of the lines that hold these words."""
    return [re.search(rf"^(\w\d+) .*{re.escape(one)}", prompt, re.M)[1] for one in words]


def reader(*notes, reflection=None, story=None, selection=None, **others):
    """An `Ask`. Each other answer is a function of its prompt. `asked` holds the prompts."""
    answers = {
        "reading": lambda prompt: read(prompt, notes, **others),
        "reflection": reflection or (lambda _: {"themes": []}),
        "story": story or (lambda _: {"passages": []}),
        "selection": selection,
    }

    async def ask(name, shape, tokens, /, **values):
        ask.asked.append((name, prompt := "\n".join(values.values())))
        return shape.model_validate(answers[name](prompt))

    ask.asked = []
    ask.readings = lambda: [prompt for name, prompt in ask.asked if name == "reading"]
    return ask


def failing(error):
    async def ask(*_, **values):
        ask.asked.append("\n".join(values.values()))
        raise error

    ask.asked = []
    return ask


def over_http(*notes, **others):
    """For `model.answers["reading"]`."""
    return lambda body: json.dumps(read(body["messages"][-1]["content"], notes, **others))
