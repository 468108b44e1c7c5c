"""Choose the pages to show for a question, spend OCR on the likeliest, and say what is left out."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from chainofimages._core.documents import NAME, Document, PageFacts
from chainofimages._core.errors import ChainOfImagesError
from chainofimages._documents import ocr
from chainofimages._documents.pdf import Pdf
from chainofimages._documents.search import pointers
from chainofimages._documents.search.ranking import (
    PageId,
    Scores,
    query_terms,
    score_pages,
    stems_shown,
    stop_words,
    words_in,
)

MOST_SCANS = 48  # in one search
_MOST_WITH_PICTURES, _MOST_WITH_SMALL_PRINT = 6, 2
_SOUND_SAMPLES = 2  # pages whose text is what they show, after which the others are trusted
_MOST_NAMED = 6  # pages in one sentence
_LEAST_PICTURE = 0.02  # of a page
_GLANCE = 600  # characters of a page, by which it may look garbled
Rank = Callable[[str, Document], Sequence[float]]
# These were chosen on MMLongBench-Doc's questions for training. Each is a share of the best score.
_NEIGHBOUR = 0.15  # of the better neighbour's score, added to a page's
_FRONT = 0.2  # for the first page, and less for each later one
_SECTION = 0.5  # for a page whose title in the outline is all that the question asks about
_CLEAR_LEAD = 0.4  # No other page has more, if one clearly has it all.
_MAY_MATCH = 0.5
_MANY_MISSING = 0.5  # of the question's words; with so many on no page, all print is looked for
_FEW_SCANS = 2  # that are recognised where the typed text lacks fewer words
_MOST_ROUNDS = 3  # of choosing again, after a page turns out to match by hidden words


def is_searchable(document: Document) -> bool:
    return isinstance(document, Pdf) or ocr.is_installed()


def _unread(documents: Mapping[int, Document]) -> dict[PageId, PageFacts]:
    return {
        PageId(image, page): facts
        for image, document in documents.items()
        for page, facts in enumerate(document.facts(), 1)
        if page not in document.recognised
    }


def unread_scans(documents: Mapping[int, Document]) -> list[PageId]:
    return [page for page, facts in _unread(documents).items() if facts.is_scan]


def _likeliest_first(pages: Sequence[PageId], scores: Scores) -> list[PageId]:
    """By the typed words on each, and on the pages beside it."""

    def likelihood(page: PageId) -> float:
        near = (page._replace(page=page.page + step) for step in (-1, 0, 0, 1))
        return sum(scores.of_page.get(other, 0) for other in near)

    return sorted(pages, key=likelihood, reverse=True)


def read_scans(
    documents: Mapping[int, Document], scores: Scores, most: int = MOST_SCANS
) -> Iterator[PageId]:
    """Yields each page once it has been recognised, so that the caller may stop."""
    for image, page in _likeliest_first(unread_scans(documents), scores)[:most]:
        documents[image].recognise(page)
        yield PageId(image, page)


def read_the_rest(documents: Mapping[int, Document], scores: Scores) -> Iterator[PageId]:
    """Print that is neither typed nor in a scan's plain sight: garbled, pasted in, or small."""
    for page in islice(_garbled(documents), MOST_SCANS):
        documents[page.image].recognise(page.page)
        yield page
    unread = _unread(documents)
    with_pictures = sorted(pages_with_pictures(documents), key=lambda p: -unread[p].picture_share)
    for page in _likeliest_first(with_pictures, scores)[:_MOST_WITH_PICTURES]:
        documents[page.image].recognise(page.page)
        yield page
    large = [
        PageId(image, number)
        for image, document in documents.items()
        for number, read in document.recognised.items()
        if read.has_small_print_left and not read.is_unreadable
    ]
    for page in _likeliest_first(large, scores)[:_MOST_WITH_SMALL_PRINT]:
        documents[page.image].recognise(page.page, small_print=True)
        yield page


def pages_with_pictures(documents: Mapping[int, Document]) -> list[PageId]:
    """Those that are typed, and whose pictures have not been read."""
    return [
        page
        for page, facts in _unread(documents).items()
        if facts.picture_share >= _LEAST_PICTURE and not facts.is_scan
    ]


def _garbled(documents: Mapping[int, Document]) -> Iterator[PageId]:
    """The pages that look least like prose are tried first."""
    texts = {page: facts.text for page, facts in _unread(documents).items() if facts.text}
    sound = 0
    for page in sorted(texts, key=lambda page: _share_of_stop_words(texts[page])):
        if documents[page.image].is_garbled(page.page):
            yield page
        elif (sound := sound + 1) == _SOUND_SAMPLES:
            return


def _share_of_stop_words(text: str) -> float:
    words = [word for word in words_in(text[:_GLANCE]) if len(word) > 2 and word.isalpha()]
    return sum(word in stop_words() for word in words) / len(words) if words else 1


def what_was_not_read(documents: Mapping[int, Document], *, with_pictures: bool) -> Iterator[str]:
    """Sentences for a model. `with_pictures` if the words that were sought may be in those."""
    if scans := unread_scans(documents):
        yield f"{pages_in_words(scans, documents)}: scans or pictures, which were not searched."
    if with_pictures and (pages := pages_with_pictures(documents)):
        yield f"{pages_in_words(pages, documents)}: the pictures on these were not searched."
    if unreadable := unreadable_pages(documents):
        yield cannot_read(unreadable, documents)


def unreadable_pages(documents: Mapping[int, Document]) -> list[PageId]:
    return [
        PageId(image, page)
        for image, document in documents.items()
        for page, read in document.recognised.items()
        if read.is_unreadable and not read.lines
    ]


def cannot_read(pages: Sequence[PageId], documents: Mapping[int, Document]) -> str:
    return (
        f"OCR cannot read the script of {pages_in_words(pages, documents).lower()}, so its words "
        "were not searched and are not given. A PDF with a text layer works in any script."
    )


def pages_in_words(pages: Sequence[PageId], documents: Mapping[int, Document]) -> str:
    """Such as "Page 2, page 5", or "40 pages"."""
    if len(pages) > _MOST_NAMED:
        return f"{len(pages):,} pages"
    text = ", ".join(name_of(page, documents) for page in pages)
    return text[0].upper() + text[1:]


def name_of(page: PageId, documents: Mapping[int, Document]) -> str:
    if documents[page.image].page_count == 1:
        return f"attachment:{page.image}"
    return (
        f"attachment:{page.image} page {page.page}" if len(documents) > 1 else f"page {page.page}"
    )


@dataclass
class Choice:
    pages: list[PageId] = field(default_factory=list)  # the best first
    pointed_at: set[PageId] = field(default_factory=set)  # by their number, or by a caption
    warnings: list[str] = field(default_factory=list)
    more: int = 0  # pages that may match too
    has_a_match: bool = True


class Chooser:
    def __init__(
        self,
        documents: Mapping[int, Document],
        question: str,
        most: int,
        *,
        first_new: int = 0,
        rank: Rank | None = None,
        only_matches: bool = False,
    ) -> None:
        """The attachments from number `first_new` on came with this question."""
        self._documents, self._question, self._most, self._rank = documents, question, most, rank
        self._only_matches = only_matches  # Otherwise a short document is chosen whole.
        self._new = {image: each for image, each in documents.items() if image >= first_new}
        named = {}
        for image, document in documents.items():
            if (name := document.overview.info.get(NAME)) and pointers.mention_of(name).search(
                question
            ):
                named[image] = document
                self._question = pointers.mention_of(name).sub(" ", self._question)
        self._new = named or self._new  # A file that the question names is searched first.
        self._first = self._new or documents
        self._choice = Choice()

    def choose(self) -> Choice:
        choice = self._choice
        named = self._named_pages()
        if self._rank:
            self._choose_by(self._ranked_by(self._rank), self._with_a_caption(), alone=False)
        elif not named:
            self._search(self._question, with_ocr=True)
        elif query_terms(rest := pointers.without_page_numbers(self._question)):
            self._only_matches = True
            self._search(rest, with_ocr=False)
        if named:
            self._put_first(named)
        return choice

    def _named_pages(self) -> list[list[PageId]]:
        """For each page number in the question, the pages that it may mean, the likeliest first."""
        named = []
        for name in pointers.named_pages(self._question):
            called = [
                PageId(image, page)
                for image, document in self._first.items()
                for page in pointers.pages_called(name, document)
            ]
            if called:
                named.append(called)
            elif name.isdigit():
                self._choice.warnings.append(f"Page {name} does not exist.")
        return named if any(each.page_count > 1 for each in self._first.values()) else []

    def _put_first(self, named: Sequence[Sequence[PageId]]) -> None:
        """A number after "page" may be no page at all, so the best-ranked pages go beside them."""
        choice = self._choice
        ranked = [page for page in choice.pages if choice.has_a_match and page.image in self._first]
        likeliest = [pages[0] for pages in named]
        others = [page for pages in named for page in pages[1:]]
        pages = list(dict.fromkeys([*likeliest, *ranked[:1], *others, *ranked]))
        choice.pages = pages[: self._most]
        choice.pointed_at |= {*likeliest, *others}
        choice.more += len(pages) - len(choice.pages)
        choice.has_a_match = True
        if ranked and ranked[0] not in choice.pages:
            best = name_of(ranked[0], self._documents)
            choice.warnings.append(
                f"The pages that the question names leave no room for {best}, which fits its "
                "words best."
            )

    def _ranked_by(self, rank: Rank) -> dict[PageId, float]:
        scores: dict[PageId, float] = {}
        for image, document in self._documents.items():
            own = [float(score) for score in rank(self._question, document)]
            if len(own) != document.page_count or any(map(math.isnan, own)):
                raise ChainOfImagesError(
                    f"rank must give one number for each of the {document.page_count:,} pages of "
                    f"attachment:{image}, and gave {len(own):,}."
                )
            scores |= {PageId(image, page): score for page, score in enumerate(own, 1)}
        return scores

    def _search(self, question: str, *, with_ocr: bool) -> None:
        choice, documents = self._choice, self._documents
        scores = score_pages(documents, question)
        if with_ocr:
            scores = self._with_ocr(scores)
        captioned = self._with_a_caption()
        checked: set[PageId] = set()
        for _ in range(_MOST_ROUNDS):
            weights = self._weights(scores)
            self._choose_by(weights, captioned, alone=not captioned and _has_clear_winner(scores))
            fresh = set(choice.pages) - checked
            checked |= fresh
            if all(self._shows_its_matches(page, scores) for page in fresh):
                break
            scores = score_pages(documents, question, checked)
        best = max(scores.of_page.values())
        others = scores.of_page.keys() - choice.pages
        choice.more = sum(scores.of_page[page] > _MAY_MATCH * best for page in others)
        choice.has_a_match = bool(best or captioned)
        choice.warnings += what_was_not_read(
            self._first, with_pictures=not _most_terms_found(scores)
        )

    def _shows_its_matches(self, page: PageId, scores: Scores) -> bool:
        document = self._documents[page.image]
        if page.page in document.recognised or not scores.found_on[page]:
            return True
        return scores.found_on[page] <= stems_shown(document, page.page)

    def _with_ocr(self, scores: Scores) -> Scores:
        """The scores again, once OCR has looked for the words that the typed text lacks."""
        documents = self._first
        facts = [page for document in documents.values() for page in document.facts()]
        if not ocr.is_installed() and any(page.text for page in facts):
            return scores
        scans = sum(page.is_scan for page in facts)
        is_mostly_scanned = 2 * scans >= len(facts)
        # A table of contents has all the words too, so a scan is read whole where that is possible.
        reads_all = len(facts) <= self._most or (is_mostly_scanned and scans <= MOST_SCANS)
        if reads_all or not _one_page_has_all_terms(scores):
            is_needed = is_mostly_scanned or not _most_terms_found(scores)
            most = MOST_SCANS if is_needed else _FEW_SCANS * bool(scores.missing)
            for _ in read_scans(documents, scores, most):
                scores = score_pages(self._documents, self._question)
                if _one_page_has_all_terms(scores) and not reads_all:
                    break
        if not _most_terms_found(scores):
            for _ in read_the_rest(documents, scores):
                if _most_terms_found(scores := score_pages(self._documents, self._question)):
                    break
        return scores

    def _with_a_caption(self) -> list[PageId]:
        pages = []
        for image, document in self._first.items():
            for page, start in pointers.captions(self._question, document):
                shown = "".join(line.text for line in document.print_on(page).lines)
                if "".join(start.split()) in "".join(shown.split()):
                    pages.append(PageId(image, page))
        self._choice.pointed_at = set(pages)
        return pages

    def _weights(self, scores: Scores) -> dict[PageId, float]:
        """For the pages that match, and for those beside them."""
        best = max(scores.of_page.values()) or 1
        sections = {
            PageId(image, page): share
            for image, document in self._documents.items()
            for page, share in pointers.sections(self._question, document).items()
        }
        weights = {}
        for page, score in scores.of_page.items():
            beside = max(scores.of_page.get(page._replace(page=page.page + n), 0) for n in (-1, 1))
            weight = (score + _NEIGHBOUR * beside) / best + _SECTION * sections.get(page, 0)
            if weight:
                weights[page] = weight + _FRONT / page.page
        return weights

    def _choose_by(
        self, weights: Mapping[PageId, float], pointed_at: Sequence[PageId], *, alone: bool
    ) -> None:
        """With `alone`, the best page needs no others of its attachment."""
        ranked = list(dict.fromkeys([*pointed_at, *sorted(weights, key=lambda p: -weights[p])]))
        new = [
            PageId(image, page)
            for image, document in self._new.items()
            for page in range(1, document.page_count + 1)
        ]
        if self._only_matches:
            new = []
        own = [page for page in ranked if page.image in self._first]
        firsts = {page.image: page for page in reversed([*own, *new])}.values()
        leaders = [page for page in dict.fromkeys([*own, *new]) if page in firsts]
        if not self._new:  # Of earlier attachments, only those that match well are shown.
            leaders = []
        rest = own[:1] if alone else own
        if 0 < len(new) <= self._most or not own:
            rest = [*own, *new]
        earlier = [] if alone else [page for page in ranked if page.image not in self._first]
        self._choice.pages = list(dict.fromkeys([*leaders, *rest, *earlier]))[: self._most]


def _one_page_has_all_terms(scores: Scores) -> bool:
    return bool(scores.stems) and scores.stems in scores.found_on.values()


def _most_terms_found(scores: Scores) -> bool:
    return len(scores.missing) < _MANY_MISSING * len(scores.stems) or not scores.stems


def _has_clear_winner(scores: Scores) -> bool:
    """It has every word of the question's that is anywhere, and no other page comes near."""
    best, *others = sorted(scores.of_page, key=lambda page: -scores.of_page[page])
    if not _most_terms_found(scores) or scores.found_on[best] != scores.stems - scores.missing:
        return False
    return not others or scores.of_page[others[0]] < _CLEAR_LEAD * scores.of_page[best]
