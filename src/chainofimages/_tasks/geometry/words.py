"""The words of a geometry question: those that are read, the harmless, and the fatal."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# How many points each noun takes; 0 means three or more.
NOUNS = dict.fromkeys(("circle", "ring", "hoop"), 1) | {"polygon": 0, "triangle": 3}
NOUNS |= dict.fromkeys(("segment", "line", "stroke", "stick", "rod"), 2)
CONVEX = ("rectangle", "square", "parallelogram", "rhombus", "trapezoid", "trapezium")
NOUNS |= dict.fromkeys((*CONVEX, "quadrilateral"), 4)
NOUNS |= {"pentagon": 5, "hexagon": 6, "heptagon": 7, "octagon": 8}
SIZES = {"radius": 1.0, "r": 1.0, "diameter": 0.5}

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
""")
# Passing over one of these could drop a shape, move one, or change what is counted.
FATAL = re.compile(
    # shapes that cannot be drawn
    r"(?:ellips|oval|parabol|hyperbol|semi|spiral|spher|cub|cone|cylind|curv|sect(?:or|ion)|annul|wave"
    r"|zigzag|kite|diamond|star(?!t)|heart|cresce|tangen|diagonal|bisect|median|altitud|chord|grid)\w*"
    r"|arcs?|rays?|dis[ck]s?|ax[ie]s|dots?|\w+gons?|half|quarter|infinite|through|passing|passes|"
    + "|".join(f"{noun}s" for noun in NOUNS)
    # changes to a shape
    + r"|(?:rotat|shift|mov|scal|reflect|mirror|translat|flip|enlarg|shr[iu]nk|doubl|halv|remov"
    r"|eras"
    r"|delet|cop[iy]|inscrib|circumscrib|fill|prolong|radii|diameters)\w*|extended|solid|open|regular"
    # negations
    r"|no|not|nor|never|none|neither|cannot|\w+n't|without|except\w*|exclud\w+|ignor\w+|apart|aside"
    r"|besides|unless|instead|but|skip\w*|omit\w*|disregard\w*|fail\w*|miss\w*|avoid\w*"
    # conditions, and other quantities
    r"|above|below|under|inside|outside|within|beyond|interior|left|right|upper|lower|top|bottom"
    r"|quadrants?|positive|negative|integers?|lattice|whole|rational|least|most|more|less|fewer|than"
    r"|if|when|or|itself|themselves|self|pairs?|pairwise|twice|minus|squared|sum|product|average"
    r"|maximum|minimum|area|length|perimeter|circumference|distance|slope|angles?|regions?"
    # parts of a number
    r"|.|pi|roots?|sqrt|hundreds?|thousands?|[mb]illions?|dozens?|percent|thirds|(?:four|fif|ten)ths?|.*[^a-z'].*"
)
