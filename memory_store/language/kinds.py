"""Classes of everyday words. They tell the rules what a phrase is, and what it can replace."""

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
BELONGINGS = (
    PETS
    | RELATIVES
    | word_set(
        """car van truck bike bicycle motorbike motorcycle scooter boat kayak canoe camper house
        flat apartment condo cabin cottage garden farm laptop phone tablet camera telescope console
        guitar piano violin cello ukulele keyboard drum aquarium tank tattoo degree phd mortgage
        allergy asthma diabetes adhd arthritis dyslexia epilepsy migraine insomnia eczema"""
    )
)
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
# "My X is V" gives X's one value.
ATTRIBUTES = word_set(
    """name surname nickname address email number code pin password passcode combination birthday
    anniversary age height weight size salary budget rent income rate type zone timezone username
    handle id plate deadline record score best major title job role employer hometown bank gym team
    sign limit target goal dose dosage commute extension postcode provider carrier language editor
    browser phone laptop car office desk room seat spot flight appointment meeting wedding exam
    interview balance level status colour color"""
)
COLOURS = word_set(
    """white black grey gray silver gold red crimson maroon burgundy pink orange yellow cream beige
    tan brown green olive lime mint sage teal turquoise cyan aqua blue navy indigo purple violet
    lavender lilac magenta charcoal ivory bronze copper coral mustard blonde blond ginger auburn"""
)
DIETS = word_set(
    "vegan vegetarian pescatarian pescetarian omnivore flexitarian carnivore keto paleo"
)
MARITAL = word_set("single married engaged divorced widowed separated")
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
# Things of one kind stand in for each other: "I switched to tea" ends "I drink coffee".
_RIVALS = {
    "drink": "coffee tea decaf espresso matcha latte cappuccino chai",
    "phone": "iphone android pixel galaxy oneplus",
    "system": "windows linux macos mac ubuntu debian fedora arch nixos",
    "editor": "vim neovim emacs vscode vs_code sublime zed helix pycharm intellij cursor",
    "browser": "chrome firefox safari edge brave opera",
    "database": "postgres postgresql mysql mariadb sqlite mongodb oracle",
    "language": "python rust go java javascript typescript ruby kotlin swift php scala",
    "streaming": "spotify tidal deezer apple_music",
    "notes": "notion obsidian evernote onenote logseq",
    "cloud": "aws azure gcp",
}
_KIND = {word: kind for kind, words in _RIVALS.items() for word in word_set(words)}
KINDS = frozenset(_RIVALS)
_COUNTRIES = word_set(
    """argentina australia austria bangladesh belgium brazil britain canada chile china colombia
    croatia czechia denmark egypt england estonia ethiopia finland france germany ghana greece
    hungary iceland india indonesia iran ireland israel italy japan kenya korea south_korea malaysia
    mexico morocco netherlands new_zealand nigeria norway pakistan peru philippines poland portugal
    romania russia scotland south_africa spain sweden switzerland taiwan thailand turkey uae uk
    ukraine us usa america united_kingdom united_states vietnam wales"""
)
_REGIONS = word_set(
    """alabama alaska arizona california colorado connecticut florida georgia hawaii idaho illinois
    indiana iowa kansas kentucky louisiana maine maryland massachusetts michigan minnesota missouri
    montana nebraska nevada new_jersey new_mexico north_carolina ohio oklahoma oregon pennsylvania
    tennessee texas utah vermont virginia wisconsin alberta ontario quebec british_columbia bavaria
    catalonia tuscany yorkshire queensland"""
)


def scale_of(place: str) -> str:
    """Places of different scales can both be where somebody lives: Lyon, and France."""
    name = place.lower().removeprefix("the ")
    if name in _COUNTRIES or name in _REGIONS:
        return "country" if name in _COUNTRIES else "region"
    return "number" if name[:1].isdigit() else "town"


def kind_of(phrase: str) -> str | None:
    """Of a lower-case phrase."""
    return next((_KIND[word] for word in (phrase, *phrase.split()) if word in _KIND), None)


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


def is_occupation(phrase: str) -> bool:
    return is_among(phrase, OCCUPATIONS) or head_of(phrase).endswith(
        ("ologist", "iatrist", "ician")
    )
