"""The words of a geometry question: those that are read, and those that change nothing."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# How many points each noun takes; 0 means three or more.
NOUNS = dict.fromkeys(("circle", "ring", "hoop"), 1) | {"polygon": 0, "triangle": 3}
NOUNS |= dict.fromkeys(("segment", "line", "stroke", "stick", "rod"), 2)
CONVEX = ("rectangle", "square", "parallelogram", "rhombus", "trapezoid", "trapezium")
NOUNS |= dict.fromkeys((*CONVEX, "quadrilateral"), 4)
NOUNS |= {"pentagon": 5, "hexagon": 6, "heptagon": 7, "octagon": 8}
NOUN = "|".join(NOUNS)
SIZES = {"radius": 1.0, "r": 1.0, "diameter": 0.5}  # as shares of each, the radius

_UNITS = {
    "mm": "millimet(?:re|er)s?",
    "cm": "centimet(?:re|er)s?",
    "m": "met(?:re|er)s?",
    "km": "kilomet(?:re|er)s?",
    "ft": "feet|foot",
    "inch": "inches",
    "yd": "yards?",
    "mile": "miles",
    "px": "pixels?",
}

MEETING = re.compile(
    r"\b(?:intersect(?:s|ing|ions?)?|cross(?:es|ings?)?|meet(?:s|ings?)?|cuts?|cutting|touch(?:es|ing)?"
    r"|common|shared?|shares|contact|hits?|both)\b"
)
COUNTING = re.compile(
    r"\bhow often\b|\b(?:many|number of|count(?: of| up| all)*+|tally(?: up)?)(?: the| their)?"
    r"(?: distinct| total| different| separate| unique| common| shared| meeting)*+ "
    r"(?:intersections?|points|times|crossings?|places|spots|locations|positions|meetings)\b"
)
ASKING = re.compile(
    r"\b(?:how|what|what's|where|which|why|who|find|count|calculate|compute|determine|list|tally)\b"
    r"|^(?:please )?(?:do|does|is|are|can|will|would|tell|name|describe|prove|show|say|state"
    r"|give)\b"
)
SINGLING = re.compile(r"\b(?:first|second|third|it|its|the other|each shape)\b")

HARMLESS = _words("""
    a about all along also altogether among an and another answer are around as at be between both
    boundaries boundary by calculate can center centered centre centred closed compute connecting
    connects consider coordinate coordinates corners could count determine different distinct do
    does draw drawn each edges end ending endpoints ends equal equals exist extending extends figure
    figures finally find first following for from give given goes going has have having hello here
    hi how i imagine in is it its joining joins just let lies links located locations many me middle
    next now number of often on only other outline outlines overall picture placed places plane
    please plus point points positions q question running runs second see separate shapes sits
    sitting sketch spans specified spots start starting starts straight stretches suppose take tell
    thank thanks that the their them then there there's these they third this those times to total
    unique units up vertex vertexes vertices we what what's where which whose will with would you
    again any anyone appreciated beginning begins big black blue bold briefly brown cartesian case
    cheers class curious dashed dear diagram dotted drew euclidean exactly exam example exercise few
    geometry got gray green grey help hey homework i'd i'm i've kindly know large learning
    lesson let's lie like little look looks lovely made make marked my need new nice ok okay orange
    our out overlay page paper pen pencil pink plain plot plotted problem purple puzzle
    quick quickly
    quiz reads red reply say several sheet shown shows simple single small so some sorry study task
    teacher test thick thin think thinking tiny today together try understand us want was way well
    were white wonder wondering work working worksheet write yellow your
""")


def unit_of(word: str) -> str | None:
    return next(
        (unit for unit, names in _UNITS.items() if re.fullmatch(f"{unit}|{names}", word)), None
    )
