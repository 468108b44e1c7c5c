"""What `wordings.py` builds questions from. Each <a|b> is a choice."""

NOUNS = {
    "circle": "<circle|circle|circle|circle|circle|circle|ring|circular path|round pond>",
    "segment": "<segment|segment|line segment|line segment|straight line|line|seg|straight path>",
    "triangle": "<triangle|triangle|triangle|triangle|triangle|tri|triangular plot>",
    "rectangle": "<rectangle|rectangle|rectangle|rectangle|rect|box|rectangular frame>",
    "square": "<square|square|square|square|square outline>",
    "polygon": "<polygon|polygon|closed polygon|poly>",
    "quadrilateral": "<quadrilateral|quadrilateral|quad|four-sided figure>",
    "pentagon": "pentagon",
}
QUALITIES = ["<red|blue|green|small|big|large|thin|second|new|dashed|single> "]

_CORNERS = "<vertices|vertices|corners|corners|corner points|points|coordinates>"
_AT = "<centered at|centred at|centered on|centred on|at|around|about|with center|with centre>"
_CENTRE = "<center|centre>"
AFTER = {
    "circle": [
        _AT + " {c} <with radius|of radius|with a radius of|and radius|having radius> {r}",
        "<of radius|of radius|with radius|with a radius of|with r => {r}<||| units> "
        + _AT
        + " {c}",
        f"with {_CENTRE} {{c}} and radius {{r}}",
        f"whose {_CENTRE} is<| at> {{c}} and whose radius is {{r}}",
        f"whose radius is {{r}} and whose {_CENTRE} <is|lies at> {{c}}",
        f"({_CENTRE} {{c}}, <radius |r = |r=>{{r}})",
        f"(radius {{r}}, {_CENTRE} {{c}})",
        "of all points <at distance {r}|{r} units away> from {c}",
    ],
    "segment": [
        "<|||running |going |drawn |that runs |stretching >from {} to {}",
        "<between|joining|connecting|linking|that joins|with endpoints|with ends> {} and {}",
        "<joining|connecting> {} <to|with> {}",
        "whose <ends|endpoints> are {} and {}",
        "<starting at {} and ending at|that starts at {} and stops at> {}",
        "{}<-| to |–>{}",
    ],
    "polygon": [
        f"<with|with|with|having|on the|given by the|defined by> {_CORNERS}<|| at> {{}}",
        f"whose {_CORNERS} are<|| at|, in order,> {{}}",
        "<through|on|joining|formed by|spanned by|at|> {}",
        f"({_CORNERS} {{}})",
    ],
}
OPPOSITE = ["with opposite corners {} and {}", "from <|corner >{} to {}"]
VERBS = {
    "circle": [
        f"has {_CENTRE} {{c}} and radius {{r}}",
        "has <radius|a radius of> {r} and <its centre at|center|is centered at|sits at> {c}",
        "<is centered at|is centred on|sits at|is at|lies around> {c}< with radius|, radius|. Its radius is> {r}",
        "<of radius|with radius> {r} <is centered at|sits at|is drawn around|surrounds|is placed at> {c}",
        "<reaches|extends> {r} units <out |>from {c}",
    ],
    "segment": [
        "<runs|goes|stretches|extends|is drawn|leads|cuts across> from {} to {}",
        "<joins|connects|links|has endpoints|has its ends at|lies between> {} and {}",
        "<starts|begins> at {} and <ends|stops|finishes> at {}",
    ],
    "polygon": [
        f"has<|| its> {_CORNERS}<|| at> {{}}",
        "<is formed by|is given by|connects|goes through|visits|is bounded by|is> {}",
    ],
}
TERSE = {
    "circle": [
        f"<:|,|> {_CENTRE}< |=|: >{{c}}<,|> <radius |radius=|r=|r = |r |radius: >{{r}}",
        "<:|,|> <radius |r=|r = >{r}<,|> <at |center |centre=|@ |c=>{c}",
        "< at|> {c}<,|> <r=|r |radius >{r}",
        "(center={c}, <radius|r>={r})",
        "({c}, {r})",
    ],
    "segment": ["<:|> {}< to |-|, | → | >{}", "<:|> from {} to {}", "(start={}, end={})"],
    "polygon": ["<:|> {}", f"<:|,|> {_CORNERS}< |: |=>{{}}", "<:| =|> [{}]", "({})"],
}
PAIRS = [
    "two {}s<,|:> <one|the first> {} and <one|the other|another|the second> {}",
    "<the|two> {}s {} and {}",
]
FIRST = [
    "<Draw|Consider|Take|Sketch|Imagine|Picture|Plot|Start with|Given|There is|Look at> {}.",
    "<I have|I've got|We have|You are given|Suppose we have|I drew|Say you have|The figure shows> {}.",
    "<On graph paper|In the plane|On a grid|In my scene|On the map>, <there is|draw|we see> {}.",
]
NEXT = [
    "<Then|Now|Next,|Also|Finally,|On top of it,> <draw|add|take|there is|I added|comes> {}.",
    "<Add|There is also|I also have|The other shape is|Over it lies|Overlay|And> {}.",
]

_THEY = (
    "<they|they|the shapes|the outlines|their outlines|their boundaries|these figures|the curves>"
)
_MEET = "<intersect|intersect|cross|cross|meet|cross each other|cut one another|touch or cross>"
_POINTS = (
    "<intersection points|points of intersection|intersections|crossings|crossing points"
    "|common points|boundary crossings>"
)
_FIND = "<Find|Determine|Give|Compute|State|What is|What's|Tell me|Work out|Return|I need>"
ASKING = [
    f"<How many times|At how many points|In how many places|How often> do {_THEY} {_MEET}<|| in total>?",
    f"How many {_POINTS}<| are there| are there in total| do they have| do I get| altogether>?",
    f"{_FIND} the<| total> number of {_POINTS}<.|.| of the outlines.|?>",
    f"Count <the|all|all the> <points|places|spots> where {_THEY} {_MEET}.",
    f"<Count the|Number of|Total|# of> {_POINTS}<.|?>",
    "How many points <do the outlines share|lie on more than one outline|do they have in common>?",
]
WITHIN = [
    f"<How many times|At how many points|In how many places> do {{}} {_MEET}?",
    f"How many {_POINTS} <are there between|do you get from|are formed by|are there among> {{}}?",
    f"{_FIND} the<| total> number of {_POINTS} <of|between|for|among> {{}}.",
    f"Count the {_POINTS} <of|between> {{}}.",
    f"<Given|If I draw|With|For|If you plot> {{}}, how many {_POINTS} <are there|result>?",
    f"<Given|If I draw|Suppose we take> {{}}, <how many times|at how many points> do {_THEY} {_MEET}?",
]
OPENINGS = [
    "<Hi!|Hey,|Hello.|Quick question:|Quick one.|OK so|Please help.|Sanity check:|Puzzle:>",
    "<Exercise|Problem|Question|Task|Test case|Q> <1|2|3|4|7|12|15|3b|4.2><.|:|)>",
    "I'm <stuck on|checking|working on|helping my son with> <my homework|a worksheet|a proof|this>.",
    "<I am writing|I'm debugging|We are testing> <a collision test|a 2D game|my plotting code|a CAD tool>.",
    "<Two|Some|A few|These> <shapes|figures|outlines> <lie in the plane|are drawn on a grid|overlap>.",
    "<For a logo|In a park|On a site plan|For a laser cutter|In class today> <we have this|I have a layout>:",
    "<All units are|Coordinates are in|Distances are in> <metres|cm|inches>.",
]
CLOSINGS = [
    "<Thanks!|Thank you.|Just the number, please.|Answer with an integer.|Any help is welcome.>",
    "<Only the outlines count.|Count each point once.|Edges only, not interiors.|Give the total.>",
    "<I got 2 but I'm not sure.|My code says 4.|My friend thinks it is 3.|(2 marks)>",
]

OTHER = [
    "<What is|Find|Compute|Give> the <area|perimeter|length|diameter|centroid|width> of the NOUN<?|.>",
    "<Where|At which points|At what coordinates|At what angle> do they <cross|meet|intersect>?",
    "<List|Find|Give> the coordinates of the intersection points.",
    "How many <sides|corners|regions|lattice points|right angles|axes of symmetry> <are there|does it have>?",
    "<Is the origin inside the NOUN|Which is larger|How far apart are they|How long is it|Is it convex>?",
    "What is the <area of their overlap|distance between them|equation of the NOUN|slope>?",
]
ELSEWHERE = [
    "<What is|Name|Tell me> the <capital|population|currency|longest river> of <France|Peru|Japan|Kenya|Texas>?",
    "Who <wrote|painted|invented|discovered|directed> <Hamlet|the telephone|Guernica|oxygen|Jaws>?",
    "<What is|Compute|Work out> <2|17|3.5|120> <+|times|divided by|-> <2|9|0.5|41>?",
    "How many <legs|days|moons|players|letters> <does a spider have|are in a year|has Mars|are there in a team>?",
    "<Write|Translate|Summarize|Explain> <a poem about rain|this in German|gravity|a sorting function>.",
    "<Hello|Hi there|Thanks|Good morning|Test><.|!|, how are you?|, what can you do?>",
    "<1. e4 e5 2. Nf3 Nc6|1. d4 d5 2. c4|Solve x^2 - 4 = 0.|Sort 3, 1, 2.> <What next?|Why?|>",
    "<Tom|Ann|A shop> has <3|12|40> <apples|books|coins> and <loses|buys|sells> <2|5>. How many are left?",
    "<Why|When|Where> <is the sky blue|did the war end|do birds migrate|was Rome founded>?",
    "How many <intersections are there in Manhattan|times can two circles meet|points win a set>?",
]
