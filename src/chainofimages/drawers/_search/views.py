"""What to show of one page: all of it where that is legible, and otherwise close-ups."""

import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from chainofimages import Document, PagePrint, Region, Sight
from chainofimages._core.pixels.crops import LARGEST
from chainofimages._documents.search.framing import PageLayout, without_margins
from chainofimages._documents.search.places import Place

_LEGIBLE = 10  # pixels, of a line's height
_MOST_BANDS = 2
_RIVAL_PLACE = 0.7  # of the best one's score, below which another is left out
_LEAST_NEW = 0.5  # the likeness from which a word that no close-up has shown earns one
_MOST_GROWTH = 2.3  # of a close-up's area, when it takes in a neighbour


class Views(NamedTuple):
    regions: list[Region]
    is_whole: bool = False
    unshown: int = 0  # places that match about as well


def whole_page(document: Document, page: int) -> Views:
    return Views([without_margins(document, page)], is_whole=True)


def is_legible(
    document: Document, page: int, shown: PagePrint, region: Region, sight: Sight
) -> bool:
    """Whether most of the print can be read in a picture of this region."""
    width, height = document.size_of(page)
    sides = width * region.width, height * region.height
    scale = min(
        min(sight.max_side or LARGEST, LARGEST) / max(sides),
        math.sqrt((sight.max_pixels or math.inf) / math.prod(sides)),
    )
    across_lines = height if shown.rotate % 180 == 0 else width
    heights = [line.region.turned(shown.rotate).height * across_lines for line in shown.lines]
    return not heights or scale * median(heights) >= _LEGIBLE


def close_ups(
    document: Document, page: int, shown: PagePrint, places: Sequence[Place], most: int
) -> Views:
    """The best place, its rivals, and places that have other words. With none, all the print."""
    layout = PageLayout(document, page, shown.lines)
    if not places:
        return Views(layout.bands(min(_MOST_BANDS, most)))
    regions: list[Region] = []
    shown_words: set[str] = set()
    unshown = 0
    for place in places:
        words = {word for word, likeness in place.found.items() if likeness >= _LEAST_NEW}
        is_a_rival = place.score >= _RIVAL_PLACE * places[0].score
        if any(region.holds(place.region) for region in regions):
            pass
        elif len(regions) == most:
            unshown += is_a_rival
        elif is_a_rival or words - shown_words:
            _add(layout.around(place.region), regions)
        shown_words |= words
    return Views(regions, unshown=unshown)


def _add(region: Region, regions: list[Region]) -> None:
    """One that mostly repeats an earlier one widens that one instead."""
    for index, earlier in enumerate(regions):
        both = Region.around([earlier, region])
        if both.width * both.height <= _MOST_GROWTH * earlier.width * earlier.height:
            regions[index] = both
            return
    regions.append(region)
