"""Model-written questions on subjects that a history never mentions. Recall should stay empty."""

import re

from nca.eval.datasets import History
from nca.memory_store.text.words import content_words

# The subject is in brackets. A history that uses one of its words is not asked that question.
PERSONAL = (
    "What is {my} [blood] type?",
    "What is {my} [passport] number?",
    "Who is {my} [dentist]?",
    "What is {my} [wifi password]?",
    "How much is {my} [mortgage]?",
    "What is {my} [zodiac] sign?",
    "Which [perfume] is {my} favourite?",
    "When is {my} [colonoscopy]?",
    "Who is {my} [landlord]?",
    "Where is {my} [kayak] stored?",
    "What is the name of {my} [parrot]?",
    "When did {my} [divorce] happen?",
    "How big is {my} [pension]?",
    "What colour is {my} [tractor]?",
    "When was {my} [jury] duty?",
    "How many [beehives] are in {my} care?",
    "What is {my} [insulin] dose?",
    "Who repaired {my} [chimney]?",
    "What did {my} [accountant] say about taxes?",
    "Why did {my} [bitcoin] lose value?",
)
GENERAL = (
    "What is the capital of [Mongolia]?",
    "How does a [submarine] dive?",
    "Who won the Battle of [Hastings]?",
    "Explain [quantum entanglement].",
    "What is the boiling point of [mercury]?",
    "What causes [inflation]?",
    "How many moons does [Jupiter] have?",
    "How do I configure a [Kubernetes] ingress?",
    "What is the difference between [mitosis] and [meiosis]?",
    "How are [volcanoes] formed?",
    "Who was [Hammurabi]?",
    "What is an [eigenvalue]?",
    "How do [octopuses] change colour?",
    "What does a [carburettor] do?",
    "When did the [Byzantine] empire fall?",
    "How is [steel] tempered?",
    "What are the rules of [curling]?",
    "Why do [glaciers] look blue?",
    "How does [arbitration] differ from a lawsuit?",
    "What is the [subjunctive] mood?",
)


def unmentioned(history: History) -> dict[str, list[str]]:
    """By kind: about the history's first speaker, and about the world."""
    used = {word for message in history.messages for word in content_words(message.text)}
    speaker = history.messages[0].speaker if history.messages else None
    return {
        kind: [
            re.sub(r"[][]", "", question).format(my=f"{speaker}'s" if speaker else "my")
            for question in questions
            if used.isdisjoint(content_words(" ".join(re.findall(r"\[(.*?)]", question))))
        ]
        for kind, questions in (("personal", PERSONAL), ("general", GENERAL))
    }
