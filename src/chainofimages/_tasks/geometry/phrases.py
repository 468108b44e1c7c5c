"""The words in which `wordings.py` describes shapes. Each <a|b> is a choice."""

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

OPENINGS = [
    "<Hi!|Hey,|Hello.|Quick question:|Quick one.|OK so|Please help.|Sanity check:|Puzzle:>",
    "<Exercise|Problem|Question|Task|Test case|Q> <1|2|3|4|7|12|15|3b|4.2><.|:|)>",
    "I'm <stuck on|checking|working on|helping my son with> <my homework|a worksheet|a proof|this>.",
    "<I am writing|I'm debugging|We are testing> <a collision test|a 2D game|my plotting code|a CAD tool>.",
    "<Two|Some|A few|These> <shapes|figures|outlines> <lie in the plane|are drawn on a grid|overlap>.",
    "<For a logo|In a park|On a site plan|For a laser cutter|In class today> <we have this|I have a layout>:",
    "<All units are|Coordinates are in|Distances are in> <metres|cm|inches>.",
    "<A robot|My cat|A boat|Our mower|The plotter|A runner> <follows|traces|moves along> these <paths|routes|tracks>.",
    "<Warm-up|Quiz|Review sheet|Bonus round|Part (b)|Challenge|Scene|Data|Input|Setup><:|.| ->",
    "<Sorry if this is basic|I can't picture this|No calculator allowed|Use a sketch|Here is another one>.",
    "<We're|I'm> <planning|surveying|painting|sewing|engraving> <a garden|a mural|a quilt|a badge|a car park>.",
]
CLOSINGS = [
    "<Thanks!|Thank you.|Just the number, please.|Answer with an integer.|Any help is welcome.>",
    "<Only the outlines count.|Count each point once.|Edges only, not interiors.|Give the total.>",
    "<I got 2 but I'm not sure.|My code says 4.|My friend thinks it is 3.|(2 marks)>",
    "<Show your work.|No need to explain.|Be careful.|Cheers|ty|A touch counts too.|Keep it short.>",
]
