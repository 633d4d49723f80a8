"""Classes of everyday words. They tell the rules what a phrase is."""

import re


def word_set(words: str) -> frozenset[str]:
    """From words with spaces between them; an underscore joins the words of a phrase."""
    return frozenset(word.replace("_", " ") for word in words.split())


def any_of(words: frozenset[str]) -> str:
    """A pattern for any one of the words, longest first."""
    ordered = sorted(words, key=lambda word: (-len(word), word))
    return rf"(?:{'|'.join(map(re.escape, ordered))})\b"


PARTNERS = word_set(
    "wife husband spouse partner girlfriend boyfriend fiance fiancee fiancé fiancée"
)
# A person has one of each of these at a time, so a new name takes the old one's place.
SOLE_ROLES = PARTNERS | word_set(
    """mother mom mum father dad boss manager supervisor landlord landlady doctor gp dentist
    therapist accountant lawyer hairdresser barber trainer physio mechanic vet advisor adviser"""
)
PETS = word_set(
    """dog cat puppy pup kitten kitty rabbit bunny hamster parrot bird turtle tortoise snake horse
    pony goldfish ferret lizard gecko guinea_pig retriever labrador beagle poodle terrier spaniel"""
)
RELATIVES = word_set(
    """sister brother son daughter kid child children baby twin sibling cousin aunt uncle niece
    nephew grandmother grandma grandfather grandpa grandson granddaughter grandchildren stepson
    stepdaughter stepmother stepfather sister-in-law brother-in-law mother-in-law father-in-law"""
)
ROLES = (
    SOLE_ROLES
    | PETS
    | RELATIVES
    | word_set(
        """friend buddy pal colleague coworker co-worker neighbour neighbor roommate flatmate
        housemate classmate teammate mentor teacher tutor coach client assistant ex cofounder"""
    )
)
SAME_ROLE = {
    "mom": "mother",
    "mum": "mother",
    "dad": "father",
    "grandma": "grandmother",
    "grandpa": "grandfather",
    "favorite": "favourite",
    "fav": "favourite",
    "color": "colour",
    "neighbor": "neighbour",
}
OCCUPATIONS = word_set(
    """accountant actor actress analyst architect artist assistant attorney baker banker barber
    barista bartender builder butcher carpenter cashier ceo chef chemist clerk coach consultant cook
    counsellor counselor cto dancer dentist designer developer dietitian director doctor driver
    economist editor electrician engineer entrepreneur farmer firefighter florist founder freelancer
    gardener hairdresser illustrator instructor intern journalist judge lawyer lecturer librarian
    manager marketer mechanic midwife musician nanny nurse officer optician painter paramedic
    pharmacist photographer physician pilot plumber producer professor programmer realtor
    receptionist recruiter reporter researcher salesman scientist secretary singer soldier
    specialist student surgeon tailor teacher technician therapist translator tutor vet veterinarian
    waiter waitress welder worker writer"""
)
COLOURS = word_set(
    """white black grey gray silver gold red crimson maroon burgundy pink orange yellow cream beige
    tan brown green olive lime mint sage teal turquoise cyan aqua blue navy indigo purple violet
    lavender lilac magenta charcoal ivory bronze copper coral mustard blonde blond ginger auburn"""
)
DIETS = word_set(
    "vegan vegetarian pescatarian pescetarian omnivore flexitarian carnivore keto paleo"
)
CONDITIONS = word_set(
    """pregnant diabetic asthmatic coeliac celiac dyslexic autistic deaf blind colourblind
    colorblind left-handed right-handed sober gluten-free lactose_intolerant lactose-intolerant
    bilingual"""
)
PASTIMES = word_set(
    """cello violin viola piano guitar bass drums flute clarinet saxophone sax trumpet trombone harp
    oboe ukulele banjo accordion keyboard organ chess poker bridge tennis squash badminton padel
    golf football soccer basketball baseball volleyball netball handball rugby cricket hockey
    pickleball softball lacrosse darts snooker pool games"""
)


def singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return f"{word[:-3]}y"
    return word[:-1] if word.endswith("s") and not word.endswith("ss") and len(word) > 3 else word


def head_of(phrase: str) -> str:
    """The noun that an English noun phrase is about."""
    return phrase.lower().rpartition(" ")[2]


def is_among(phrase: str, words: frozenset[str]) -> bool:
    head = head_of(phrase)
    return not words.isdisjoint((head, singular(head), singular(phrase.lower())))
