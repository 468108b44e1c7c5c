"""What `wordings.py` asks about shapes. Each <a|b> is a choice, and choices nest.

{0} and {1} are two shapes, by name or in full, and {all} is all of them. Both lists share their
frames, so that only the meaning tells a model which to decline.
"""

_MEET = (
    "<intersect|intersect|cross|cross|meet|meet|cut|touch|hit|touch or cross|run into|pass through>"
)
_MEETS = "<intersects|crosses|meets|cuts|touches|hits|passes through|cuts across>"
_BOTH = "<intersect|intersect|cross|cross|meet|meet|cross each other|cut one another|touch or cross|hit each other>"
_PLACES = "<points|points|points|places|spots|locations|distinct points|pts>"
_POINTS = (
    "<intersection points|intersection points|points of intersection|points of intersection|intersections"
    "|intersections|crossings|crossings|crossing points|common points|boundary crossings|shared points"
    "|meeting points|points of contact|edge crossings|intersection pts|cut points|contact points>"
)
_EDGE = "<||||the boundary of |the outline of |the edges of |the perimeter of |the border of >"
_FIND = (
    "<Find|Find|Determine|Give|Compute|Calculate|State|What is|What's|Tell me|Work out|Return|I need|Report"
    "|Write down|Output|Identify|Can you find|Please give me|I'd like to know|Figure out|Help me get|Print>"
)
_SAY = "<Tell me|Find|Work out|Say|State|I wonder|I want to know|Can you check|Determine|Any idea|Decide>"
_MARK = "<pin|gate|bead|rivet|bridge|marker|knot|sign|clip|joint|flag|dot>"
_NUMBER = "<number|number|number|total number|count|exact number|no.>"

COUNT = [
    f"<How many times|<At|In> how many {_PLACES}|How often> do {{all}} {_BOTH}<|| in total| altogether>?",
    f"<How many times|<At|In> how many {_PLACES}|How often> <does|does|will|would> {{0}} {_MEET} {_EDGE}{{1}}?",
    f"How many {_POINTS}<| are there| are there in total| do I get| altogether| can you see| exist|, if any>?",
    f"How many {_POINTS} <are there between|do you get from|are formed by|are there among|result from> {{all}}?",
    f"How many {_POINTS} do {{all}} <have|make|produce|form>?",
    f"{_FIND} the {_NUMBER} of {_POINTS}<.|.|?| in the figure.>",
    f"{_FIND} the {_NUMBER} of {_POINTS} <of|between|for|among|made by> {{all}}.",
    f"{_FIND} the {_NUMBER} of <{_PLACES} <where|at which|in which>|times> <{{all}} {_BOTH}|{{0}} {_MEETS} {_EDGE}{{1}}>.",
    f"{_FIND} the {_NUMBER} of points <common to|shared by|lying on both of|that belong to both of> {{all}}.",
    f"{_SAY} <how many times|how often|<at|in> how many {_PLACES}> <{{all}} {_BOTH}|{{0}} {_MEETS} {{1}}>.",
    f"{_SAY} how many {_POINTS} <there are|{{all}} have|I should get>.",
    f"<Count|Count|Tally|Add up|Please count> <the|all|all the> <{_PLACES} where {{all}} {_BOTH}|{_POINTS}<| of {{all}}| between {{all}}>>.",
    f"<Number of|Total|# of|#|No. of|Count of|Count|Expected number of> {_POINTS}<.|?|?|:| = ?|, please.|>",
    f"<{_POINTS}<:|,| -> how many?|<Intersection|Crossing> count<?|:|.| for {{all}}?>>",
    "How many points <do {all} <share|have in common>|lie on <more than one outline|both|at least two of them>>?",
    f"How many points <<lie on|are on|belong to> both {{0}} and {{1}}|of {{0}} <lie|are|fall> on {_EDGE}{{1}}>?",
    f"<{{all}} {_BOTH}|{{0}} {_MEETS} {{1}}> <how many times?|<at|in> how many {_PLACES}?|at n points. <Find|What is> n?>",
    f"Do {{all}} {_BOTH}<, and if so|? If so,|, and> <how many times|at how many points|how often>?",
    f"<Given|If I draw|With|For|If you plot|Suppose we take> {{all}}, how many <{_POINTS} <are there|result>|times do they {_BOTH}>?",
    f"<I put a pin|Mark a dot|We need a joint|There is a gate> wherever {{all}} {_BOTH}. How many<| is that| are there| do I need>?",
    f"<Each|Every> <place|point|spot> where {{all}} {_BOTH} <needs|gets> a {_MARK}. How many <are needed|will there be|such points are there>?",
    f"How many {_MARK}s <are needed|do we need|should I buy>, <one for each|with one at every> <crossing|intersection|point where {{all}} {_BOTH}>?",
    f"How many {_PLACES} are there<| in all> where <{{all}} {_BOTH}|any two of them {_BOTH}|one line {_MEETS} another>?",
    f"<Does|Will> {{0}} {_MEET} {{1}}<, and if so|? If it does,|, and> <how many times|at how many points>?",
    "How many times <is {0} <cut|crossed|met|intersected> by|does {0} <enter or leave|go in or out of|go over the edge of>> {1}?",
    f"<I need|I want|It asks for|Looking for|Output:|Wanted:|The task is to get> the <{_NUMBER} of {_POINTS}|total <crossing|intersection> count><.| for {{all}}.>",
    "<{all} have how many points in common|How many points, if any, are <on both outlines|shared by {all}>>?",
]

_MEASURE = (
    "<area|area|perimeter|length|diameter|centroid|width|height|midpoint|slope|equation|circumference"
    "|bounding box|longest side|number of sides|number of corners|centre of mass|reflection|diagonal>"
)
_JOINT = (
    "<distance between|shortest distance between|gap between|angle between|overlapping area of|total area of"
    "|area of the intersection of|area shared by|combined perimeter of|union of|convex hull of|ratio of the areas of"
    "|length of the chord cut by|common tangents of|smallest box around|scale factor between|IoU of>"
)
_THINGS = (
    "<sides|corners|vertices|regions|lattice points|integer points|right angles|axes of symmetry|tangent lines"
    "|triangles|pieces|unit squares|diagonals|edges|closed areas|shapes|degrees|grid cells>"
)
OTHER = [
    f"{_FIND} the {_MEASURE} of <{{0}}|{{1}}|each|each of {{all}}><?|.>",
    f"{_FIND} the {_JOINT} {{all}}<?|.>",
    f"<{_MEASURE}<| of each>|{_JOINT} them><?|:| = ?|, please.>",
    f"<Where|Where exactly|At which points|At what coordinates|At what angle|In which quadrant> <do {{all}} {_BOTH}|does {{0}} {_MEET} {{1}}>?",
    f"<List|{_FIND}> the <coordinates|positions|x-values|exact locations> of the <{_POINTS}<| of {{all}}>|points where {{all}} {_BOTH}>.",
    f"<Which of the {_POINTS} is <highest|leftmost|closest to the origin>|How far apart are the {_POINTS}>?",
    f"How many {_THINGS} <are there|does {{0}} have|do {{all}} <have|make|enclose>|<lie|are|fit> <inside|outside> {{1}}>?",
    f"<{_FIND} the {_NUMBER} of|Count the|Number of|{_SAY} how many> {_THINGS} <in|inside|formed by|of> <{{0}}|{{all}}>.",
    "<How many times <larger|longer|wider>|How much <bigger|smaller>> is {0} than {1}?",
    "How <much <paint|fence|wire|fabric>|many <metres|tiles|litres>> do I need to <cover|surround|fill> {all}?",
    "<Is|Is all of> {0} <inside|outside|larger than|parallel to|similar to|congruent to|above|left of> {1}?",
    "<Are {all} <parallel|perpendicular|similar|congruent|concentric|convex>|Which of {all} is <larger|longer|higher>>?",
    "<Is|Does> <the origin|the point (1, 2)|(3,0)> <lie in|inside|on> <{0}|{1}|either of {all}>?",
    "<How far apart are {all}|How far is {0} from {1}|How <long|big|wide> is {0}|What <part|fraction|percentage> of {0} <is inside|is covered by> {1}>?",
    "<Rotate|Reflect|Translate|Scale|Shade|Describe|Classify|Label|Colour> <{0}|{all}><| by 90 degrees| in the x-axis| by a factor of 2>.",
    "<Write|Give me|Show> <Python code|a TikZ picture|a proof|a word problem|a function> <for|about|that plots> {all}.",
    f"<Given|If I draw|With|For|Suppose we take> {{all}}, <what is the <{_MEASURE} of each|{_JOINT} them>|where do they {_BOTH}|how many {_THINGS} are there>?",
    f"{_SAY} <where {{all}} {_BOTH}|which is bigger|how far apart {{all}} are|whether {{0}} fits in {{1}}|why they overlap>.",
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
