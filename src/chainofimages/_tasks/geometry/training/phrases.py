"""The words in which `describing.py` gives shapes. Each <a|b> is a choice.

{c} is a centre, {r} and {d} a radius and diameter, and {w} and {h} a width and height. ({x}, {y})
is the first point, and ({u}, {v}) the other end or the opposite corner.
"""

NOUNS = {
    "circle": "<circle|circle|circle|circle|circle|circle|circle|ring|disc|disk|circ|hoop>",
    "segment": "<segment|segment|line segment|line segment|straight line|line|seg|straight path>",
    "triangle": "<triangle|triangle|triangle|triangle|triangle|triangle|tri|wedge>",
    "rectangle": "<rectangle|rectangle|rectangle|rectangle|rectangle|rect|box|oblong|bbox>",
    "square": "<square|square|square|square|square|square outline>",
    "polygon": "<polygon|polygon|closed polygon|poly|closed shape|closed loop|figure|closed path>",
    "quadrilateral": "<quadrilateral|quad|four-sided figure|parallelogram|trapezoid|kite|diamond"
    "|rhombus|trapezium|tilted square>",
    "pentagon": "<pentagon|pentagon|five-sided shape|house shape>",
}
QUALITIES = ["<red|blue|green|small|big|large|thin|second|new|dashed|single|plain|last|third> "]
POINTS = {"({}, {})": 50, "({},{})": 30, "[{}, {}]": 5, "[{},{}]": 4, "{},{}": 2, "({} {})": 1}
POINTS |= {"x={}, y={}": 2, "(x = {}, y = {})": 1, "({}; {})": 1, "{{x: {}, y: {}}}": 1}

_CORNERS = "<vertices|vertices|vertices|corners|corners|corners|corner points|points|coordinates|tips|posts|verts>"
_AT = "<centered at|centred at|centered on|centred on|at|around|about|with center|with centre|sitting at|with its middle at>"
_CENTRE = "<center|centre>"
_UNIT = "<|||||| units| m| cm| km| feet>"
_FROM = "from<||||| the point| the <gate|post|well|door|corner|tower> at> {} <||||straight |up |down |across >to<|||| a point at| the <tree|pier|hut|exit> at> {}"
AFTER = {
    "circle": [
        _AT
        + " {c}<||,> <with radius|of radius|with a radius of|and radius|having radius|radius> {r}"
        + _UNIT,
        "<of radius|of radius|with radius|with a radius of|with r => {r}"
        + _UNIT
        + " "
        + _AT
        + " {c}",
        "<of|with> radius {r} " + _AT + "<|| the <tower|post|tree|well|point|pin> at> {c}",
        f"with {_CENTRE} {{c}} and radius {{r}}",
        f"whose {_CENTRE} is<| at> {{c}} and whose radius is {{r}}",
        f"whose radius is {{r}} and whose {_CENTRE} <is|lies at> {{c}}",
        f"({_CENTRE} {{c}}, <radius |r = |r=>{{r}})",
        f"<(radius {{r}}, {_CENTRE} {{c}})|with a {{r}}{_UNIT} radius {_AT} {{c}}>",
        "<of all points <at distance {r}|{r} units away|exactly {r} units> from|that stays {r} m from|reaching {r} out from> {c}",
    ],
    "segment": [
        "<|||running |going |drawn |that runs |stretching >" + _FROM,
        "<||||that goes |cutting across |laid >from {} to {}",
        "<between|joining|connecting|linking|that joins|with endpoints|with ends> {} and {}",
        "<joining|connecting> {} <to|with> {}",
        "<whose <ends|endpoints> are {} and|with one end at {} and the other at> {}",
        "<starting at {} and ending at|that starts at {} and stops at|out to {} and on to> {}",
        "{}<-| to |–|, >{}",
    ],
    "polygon": [
        f"<with|with|with|having|on the|given by the|defined by> {_CORNERS}<|| at> {{}}",
        f"<with|that has its> {_CORNERS}<|| at> {{}}<||| in order|, in that order>",
        f"whose {_CORNERS} are<|| at|, in order,> {{}}",
        "<through|on|joining|formed by|spanned by|at|marked out by|staked at|pinned at||> {}",
        f"<({_CORNERS} {{}})|{{}}>",
    ],
    "measured": [""],
}
VERBS = {
    "circle": [
        f"has {_CENTRE} {{c}} and radius {{r}}",
        "has <radius|a radius of> {r} and <its centre at|center|is centered at|sits at> {c}",
        "<is centered at|is centred on|sits at|is at|lies around|stands at|lands at>"
        " {c}< with radius|, radius|. Its radius is| and has a radius of| with a range of| and reaches> {r}"
        + _UNIT,
        "<of radius|with radius> {r} <is centered at|sits at|is drawn around|surrounds|is placed at> {c}",
        "<reaches|extends|covers everything within|spreads> {r}" + _UNIT + " <out |>from {c}",
    ],
    "segment": [
        "<runs|goes|stretches|extends|is drawn|leads|cuts across|travels|lies|is strung|heads> "
        + _FROM,
        "<joins|connects|links|has endpoints|has its ends at|lies between|runs between> {} and {}",
        "<starts|begins|sets off|enters> at {} and <ends|stops|finishes|goes straight on to land> at {}",
    ],
    "polygon": [
        f"has<|| its> {_CORNERS}<|| at> {{}}",
        "<is formed by|is given by|connects|goes through|visits|is bounded by|is|runs|is pegged at> {}",
    ],
    "measured": ["<is|is drawn|is set out|lies there,> "],
}
BEFORE = {
    "circle": [
        "{c} is the <centre|center|middle> of a NOUN<, and its radius is| of radius> {r}.",
        "<Around|About|At|Centered on> {c} <there is|lies|draw> a NOUN <of|with> radius {r}.",
        "<Put|With> the compass <point |>on {c}<, open it to| and set to> {r} and draw a NOUN.",
        "<Use|With> a radius of {r} <for|draw> a NOUN <around|at> {c}.",
    ],
    "segment": [
        "<From {} to|Between {} and> {} <there is|runs|draw> a NOUN.",
        "<Join|Connect|Link> {} <to|and|with> {}<| by a NOUN| with a ruler>.",
    ],
    "polygon": [
        "<The points |Points |>{} <form|are the corners of|make|are the vertices of> a NOUN.",
        "<Join|Connect|Plot> {} <in order to make a NOUN|and back to the start|and close the NOUN>.",
    ],
}
TERSE = {
    "circle": [
        f"<:|,|> {_CENTRE}< |=|: >{{c}}<,|> <radius |radius=|r=|r = |r |radius: >{{r}}",
        "<:|,|> <radius |r=|r = >{r}<,|> <at |center |centre=|@ |c=>{c}",
        "< at|> {c}<,|> <r=|r |radius >{r}",
        "(center={c}, <radius|r>={r})",
        "<({c}, {r})|({x}, {y}, <|r=>{r})| cx={x} cy={y} r={r}| x={x}, y={y}, radius={r}>",
    ],
    "segment": [
        "<:|> {}< to |-|, | → | >{}",
        "<:|> from {} to {}",
        "<(start={}, end={})|({}, {})| [{}, {}]| x1={x} y1={y} x2={u} y2={v}|({x} {y}, {u} {v})>",
    ],
    "polygon": ["<:|> {}", f"<:|,|> {_CORNERS}< |: |=>{{}}", "<:| =|> [{}]", "({})"],
    "measured": ["< |: |, >"],
}
_LEVEL = "<||| (axis-aligned)|, with sides parallel to the axes,|, not rotated,>"
_LOW = "<bottom-left|lower-left|bottom left|lower left|south-west>"
MEASURED = {
    "circle": [
        "<of diameter {d}|with a diameter of {d}|{d}"
        + _UNIT
        + " <across|wide|in diameter>> "
        + _AT
        + " {c}",
        _AT + " {c}<,|> <with diameter {d}|and {d} units across|diameter {d}>",
    ],
    "equation": ["<||with equation |given by |whose equation is >{equation}"],
    "level": [
        "<along|on|at|at height> y = {y}<,|> <from x = {x} to <x = |>{u}|between x = {x} and x = {u}>",
        "<horizontal, |level |>from x = {x} to x = {u} <at|along|on the line> y = {y}",
    ],
    "upright": [
        "<along|on|at> x = {x}<,|> <from y = {y} to <y = |>{v}|between y = {y} and y = {v}>",
        "<vertical, |upright |>from y = {y} to y = {v} <at|along|on the line> x = {x}",
    ],
    "corners": [
        "with <opposite|diagonal|diagonally opposite> corners<| at> {0} and {2}" + _LEVEL,
        "<from|spanning|stretching from|with a diagonal from> <|corner >{0} to {2}",
    ],
    "from the top": [
        "with <top-left|upper-left><| corner| corner at> {0} and <bottom-right|lower-right><| corner> {2}"
    ],
    "spans": [
        f"with {_LOW}<| corner| corner at> {{0}} and <top-right|upper-right|top right><| corner> {{2}}",
        "<spanning|covering|running from|from> x = {x} to <x = |>{u} and <from |>y = {y} to <y = |>{v}",
        "with x <from {x} to {u} and y from {y} to|between {x} and {u} and y between {y} and> {v}",
        "<[{x}, {u}] <×|x> [{y}, {v}]|with {x} ≤ x ≤ {u}<,| and> {y} ≤ y ≤ {v}>",
        "<bounded|enclosed> by <the lines |>x = {x}, x = {u}, y = {y} and y = {v}",
    ],
    "rectangle": [
        f"<{{w}} wide and {{h}} <tall|high>|of width {{w}} and height {{h}}|{{w}} by {{h}}>{_LEVEL} <with its {_LOW} corner at {{0}}|centered <at|on> {{c}}>",
        f"<with {_LOW} corner {{0}}|<centered|centred> at {{c}}>, <width {{w}} and height {{h}}|{{w}} wide and {{h}} tall>",
    ],
    "square": [
        f"<of side|with side length|with sides of> {{w}}{_LEVEL} <with its {_LOW} corner at {{0}}|<centered|centred> <at|on> {{c}}>",
        f"<with {_LOW} corner {{0}}|<centered|centred> at {{c}}> <and|with> <side|side length> {{w}}",
    ],
}

PAIRS = [
    "two {}s<,|:> <one|the first> {} and <one|the other|another|the second> {}",
    "<the |two |>{}s {} and {}",
]
CIRCLES = {  # two centres, and then two radii
    "any": [
        "<two |>circles <at|centered at|with centres> {0} and {1}<,|> <with radii|of radius|radii> {2} and {3}<| respectively>",
        "<two |>circles <of|with> radii {2} and {3}<,|> <at|centred at|around> {0} and {1}",
    ],
    "alike": [
        "<two |>circles <at|centered at|around> {0} and {1}, <both|each><| of| with> radius {2}",
        "two <|equal >circles<|, each|, both> of radius {2}<,|> <at|centred at|with centers> {0} and {1}",
    ],
    "nested": ["<two |>concentric circles <around|at> {0} with radii {2} and {3}"],
}
FIRST = [
    "<Draw|Consider|Take|Sketch|Imagine|Picture|Plot|Start with|Given|There is|Look at|Let S be> {}.",
    "<I have|I've got|We have|You are given|Suppose we have|I drew|Say you have|The figure shows> {}.",
    "<On graph paper|In the plane|On a grid|In my scene|On the map>, <there is|draw|we see> {}.",
]
NEXT = [
    "<Then|Now|Next,|Also|Finally,|On top of it,> <draw|add|take|there is|I added|comes> {}.",
    "<Add|There is also|I also have|The other shape is|Over it lies|Overlay|And|Let T be> {}.",
]
