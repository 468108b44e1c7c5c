"""A drawer that calls no model: the question's own words choose which pages and places to show."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from chainofimages import Canvas, CloseUp, Document, Item, Narrated, Note, PagePrint, Region, Sight
from chainofimages._core.messages import WHOLE_PAGE
from chainofimages._core.pixels import LARGEST
from chainofimages._documents.search import page_choice
from chainofimages._documents.search.finding import Place, places_on
from chainofimages._documents.search.framing import (
    PageLayout,
    header_before,
    print_of,
    without_margins,
    words_within,
)
from chainofimages._documents.search.page_choice import Choice, Chooser
from chainofimages._documents.search.ranking import PageId, query_terms
from chainofimages._engine.canvas import region_of

_LEGIBLE = 10  # pixels, of a line's height
_MOST_BANDS = 2
_RIVAL_PLACE = 0.7  # of the best one's score, below which another is left out
_MOST_GROWTH = 2.3  # of a close-up's area, when it takes in a neighbour
_LEAST_PICTURES = 4  # that the pages may take in all, as close-ups of small print
_SMALL_MODEL = Sight(max_side=512)
_NO_MATCH = "There is no match for any word of the question, so the pictures may lack the answer."


class Views(NamedTuple):
    regions: list[Region]
    is_whole: bool = False
    unshown: int = 0  # places that match about as well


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
    """The best place, and its rivals. With none, all the print."""
    layout = PageLayout(document, page, shown.lines)
    if not places:
        return Views(layout.bands(min(_MOST_BANDS, most)))
    regions: list[Region] = []
    unshown = 0
    for place in places:
        is_shown = any(region.holds(place.region) for region in regions)
        if is_shown or place.score < _RIVAL_PLACE * places[0].score:
            continue
        if len(regions) == most:
            unshown += 1
        else:
            _add(layout.around(place.region), regions)
    return Views(regions, unshown=unshown)


def _add(region: Region, regions: list[Region]) -> None:
    """One that mostly repeats an earlier one widens that one instead."""
    for index, earlier in enumerate(regions):
        both = Region.around([earlier, region])
        if both.width * both.height <= _MOST_GROWTH * earlier.width * earlier.height:
            regions[index] = both
            return
    regions.append(region)


@dataclass(frozen=True, kw_only=True)
class SearchDrawer:
    """Shows the pages of the attachments that best fit the question, the best first.

    It follows what the question points at, such as a page, a figure or a section, and tells the
    model what it is not seeing. A page whose print would be too small is shown in close-ups. A PDF
    needs the `documents` extra, and a scan or a photo the `ocr` extra.
    """

    keep_text: bool = True
    """Give the VLM the words that are printed in each picture too."""
    pages: int = 4
    """The most pages that it shows. More than one mislead a very small model."""
    rank: Callable[[str, Document], Sequence[float]] | None = None
    """From the question and a document, one score for each page, in place of BM25's."""

    def __post_init__(self) -> None:
        if not isinstance(self.pages, int) or self.pages < 1:
            raise ValueError(f"pages must be a whole number of at least 1, not {self.pages!r}.")

    def draw(self, canvas: Canvas, /) -> Iterator[Item]:
        """Yield the pictures of each page, and then notes on what was left out."""
        documents = canvas.documents.by_index
        if not documents:
            return
        first_new = canvas.earlier.images
        choice = Chooser(
            documents, _question(canvas), self.pages, first_new=first_new, rank=self.rank
        ).choose()
        headers = self._headers(choice, canvas)
        for page in choice.pages:
            yield from self._show(page, choice, headers.get(page, ""), canvas)
        unreadable = page_choice.unreadable_pages(documents)
        if unreadable:
            choice.warnings.append(page_choice.cannot_read(unreadable, documents))
        elif not choice.has_a_match:
            choice.warnings.append(_NO_MATCH)
        yield from (Note(warning, warns=True) for warning in dict.fromkeys(choice.warnings))
        if choice.more:
            yield Note(f"{choice.more:,} more pages may match, and are not shown.")

    def _headers(self, choice: Choice, canvas: Canvas) -> dict[PageId, str]:
        """If the best place is in a table that began earlier, its header's page is chosen too."""
        if not choice.pages:
            return {}
        image, page = best = choice.pages[0]
        document = canvas.documents[image]
        places = places_on(document.print_on(page), query_terms(_question(canvas)))
        header = header_before(document, page, places[0].region) if places else None
        if header is None:
            return {}
        earlier, row = header
        pages = dict.fromkeys([best, PageId(image, earlier), *choice.pages])
        choice.pages = list(pages)[: self.pages]
        choice.more += len(pages) - len(choice.pages)
        choice.pointed_at.add(PageId(image, earlier))
        cells = " | ".join(line.text for line in row)
        return {best: f"Its table began on page {earlier}, under the header: {cells}\n"}

    def _show(self, page: PageId, choice: Choice, header: str, canvas: Canvas) -> Iterator[Item]:
        document = canvas.documents[page.image]
        shown = print_of(document, page.page)
        places = places_on(shown, query_terms(_question(canvas)))
        chosen = self._views(page, shown, places, choice, canvas)
        for region in chosen.regions:
            if _was_shown(page, region, canvas):
                continue
            chief = next((place.region for place in places if region.holds(place.region)), None)
            words = words_within(Region() if chosen.is_whole else region, shown, chief)
            yield Narrated(
                CloseUp(*region, image=page.image, page=page.page, rotate=shown.rotate),
                "",
                words=header + words if self.keep_text else "",
                caption=_caption(page, canvas.documents, is_whole=chosen.is_whole),
            )
        if chosen.unshown:
            name = page_choice.name_of(page, canvas.documents.by_index)
            yield Note(f"{chosen.unshown:,} more places in {name} may match, and are not shown.")

    def _views(
        self,
        page: PageId,
        shown: PagePrint,
        places: Sequence[Place],
        choice: Choice,
        canvas: Canvas,
    ) -> Views:
        document = canvas.documents[page.image]
        sight = canvas.picture_sight
        may_be_small = not (sight.max_side or sight.max_pixels)
        is_one_scan = may_be_small and self.pages == 1 and page.page in document.recognised
        if may_be_small and not self.keep_text:
            sight = _SMALL_MODEL  # It must read the pixels, and does not say how many it sees.
        # The model has a plain picture whole already, and a whole scan misleads a small model.
        if document.file and document.file.has_pages:
            whole = without_margins(document, page.page)
            can_be_read = is_legible(document, page.page, shown, whole, sight)
            if (can_be_read and not is_one_scan) or page in choice.pointed_at:
                return Views([whole], is_whole=True)
        most = max(_LEAST_PICTURES // len(choice.pages), 1)
        return close_ups(document, page.page, shown, places, most)


def _question(canvas: Canvas) -> str:
    """As it was restated, unless that only put its tables in front."""
    has_only_tables = canvas.new_data and canvas.restated.endswith(canvas.question)
    return canvas.question if has_only_tables else canvas.restated


def _was_shown(page: PageId, region: Region, canvas: Canvas) -> bool:
    """Whether the conversation still has a picture of all this region."""
    kept = sum(len(message.made) for message in canvas.history)
    for step in canvas.steps[max(canvas.earlier.steps - kept, 0) :]:
        at = step.region
        if at and (at.image, at.page or 1) == page and region_of(at).padded(1e-4).contains(region):
            return True
    return False


def _caption(page: PageId, documents: Sequence[Document], *, is_whole: bool) -> str:
    """It gives no coordinates, which would cost half as many tokens again as a small picture."""
    sources = []
    if len(documents) > 1:
        sources.append(f"attachment:{page.image}")
    if documents[page.image].page_count > 1:
        sources.append(f"page {page.page}")
    if is_whole:
        return ", ".join(sources) or WHOLE_PAGE
    return f"a close-up of {', '.join(sources)}" if sources else "a close-up"
