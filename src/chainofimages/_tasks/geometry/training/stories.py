"""What surrounds the shapes in an ordinary question. Each <a|b> is a choice."""


def _any(words: str) -> str:
    return f"<{'|'.join(words.split()).replace('_', ' ')}>"


PLOTS = _any(
    "field plot lawn patio courtyard parcel paddock island lake sail flag tile plate panel rug stage "
    "room yard pen bed flower_bed sandbox hitbox zone no-fly_zone building roof window frame stencil "
    "sticker patch napkin tarp platform park forest marsh car_park pitch court table screen cutout "
    "sprite region district enclosure deck shed orchard banner sign prism obstacle board card mat"
)
THINGS = {
    "circle": _any(
        "pond fountain roundabout pool wheel coin clock orbit ripple track ring_road hoop crater lens "
        "sprinkler radar beacon tower lamp spotlight trampoline pizza hole gear pipe well dome drum sun "
        "moon blast shield sensor bubble ball coaster rug arena silo tank target wreath mirror range"
    ),
    "segment": _any(
        "road fence path wire rope cable laser beam pipeline railway trail bridge wall hedge ditch canal "
        "stick rod ruler thread seam crack cut trace ray runway zip_line hose tunnel street route ladder "
        "stripe fold scratch arrow drone ferry ant robot ball cyclist power_line footpath chord track"
    ),
}
SHAPED = {
    "circle": "<circular {}|round {}|circular {}|{}>",
    "segment": "<straight {}|{}|{}>",
    "triangle": "<triangular {}|triangular {}|three-sided {}|{}>",
    "rectangle": "rectangular {}",
    "square": "square {}",
    "polygon": "<{}|irregular {}|polygonal {}>",
    "quadrilateral": "<{}|four-sided {}|diamond-shaped {}|kite-shaped {}>",
    "pentagon": "<{}|five-sided {}|pentagonal {}>",
}
_WHO = _any(
    "Mia Raj Leo Priya Sam Elena Kofi Jun Grandma My_son My_teacher A_farmer A_surveyor The_architect "
    "A_student An_artist The_gardener A_pilot Her_brother Our_coach A_child The_machine My_script"
)
_PROJECT = _any(
    "board_game floor_plan treasure_map tattoo mosaic poster circuit_board level_editor garden_plan "
    "science_fair quiz_night stage_set robot_course ski_map lesson_plan knitting_chart window_design "
    "physics_engine CNC_job town_plan art_project textbook_exercise GIS_layer slide_deck sports_day"
)
TOLD = [
    "<The|A|My|Our|Their> {thing} <is|is|forms|follows|is modelled as|is shaped like|traces|covers> {}.",
    "<The|A> {thing}<, seen from above,| on the plan|'s outline|'s edge> is {}.",
    "<For|To mark|As> the {thing} <I used|we drew|there is|take> {}.",
    f"{_WHO} <draws|paints|chalks|cuts|walks|stitches|tapes out|marks|digs|mows|flies|plotted> {{}}.",
    "<Nearby|In the way|Behind it|On the same sheet|Further on|In the middle of it all> <is|lies|stands> {}.",
]
CLAUSES = [
    "<,|> <as shown|according to the plan|without turning|in one go|just as before|for the 2nd time>",
    ", <which was built last year|and it cannot be moved|all in metres|painted white|or so I'm told>",
    " <on the floor|across the page|in the sand|at 9 am|with a marker|on layer 2|over the top>",
]
ASIDES = [
    "<Treat|Think of> <them|everything|each one> as <thin lines|outlines|having no thickness>.",
    "<They are segments, not infinite lines|Nothing is filled in|The y axis points up|Both are closed>.",
    "<They seem to overlap|It looks messy|I tried to sketch it|That is the whole layout|Nothing else is there>.",
    "<Each crossing <costs $5|needs 2 screws|takes 10 minutes>|I have to order the parts today>.",
]
OPENINGS = [
    f"<For|In|On|While making|Looking at> <my|our|a|the> {_PROJECT}<,|:| I hit a snag.| this came up.>",
    f"{_WHO} <is designing|is laying out|wants to check|sketched|needs help with> a {_PROJECT}.",
    f"<I'm|We are|{_WHO} is> <building|drawing|fixing|marking up> a {_PROJECT} <for 3 friends|on a 12 by 12 grid|from 2019|by Friday|at a scale of 1:50>.",
    "<Two|Three> <wires|paths|fences|plots|zones|sticks|stencils|tracks> <are laid out|lie on the floor|were measured|overlap a bit>.",
    "<need help w/ #12,|7.|(a)|Problem 14 (5 points).|Bug report:|Level 3 -|Page 41, no. 6:|Unit test:>",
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
    f"<It is for a {_PROJECT}.|{_WHO} <says 2|counted 5|thinks none|isn't sure>.|[3 marks]|I keep getting 6.>",
    "<A) 0 B) 1 C) 2 D) 4|Zero is a possible answer.|I don't need the coordinates.|Ignore the area.>",
    "<Thanks!|Thank you.|Just the number, please.|Answer with an integer.|Any help is welcome.>",
    "<Only the outlines count.|Count each point once.|Edges only, not interiors.|Give the total.>",
    "<I got 2 but I'm not sure.|My code says 4.|My friend thinks it is 3.|(2 marks)>",
    "<Show your work.|No need to explain.|Be careful.|Cheers|ty|A touch counts too.|Keep it short.>",
]
