"""The seeded question sets, and measures of a drawing. Training uses none of these seeds."""

import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count, islice

import en_passant_games

from chainofimages._tasks.chess import notation, transcripts
from chainofimages._tasks.chess.training import positions
from chainofimages._tasks.geometry import parse
from chainofimages._tasks.geometry.shapes import wording
from chainofimages._tasks.geometry.solver import grazes, new_crossings, touches
from chainofimages._tasks.geometry.transcripts import labelled, random_shape
from chainofimages.evaluation import Question, Task, load_task, similarity
from chainofimages.evaluation._questions.coieval import NO_MATE, score_mate

LEVELS = [2, 3, 4, 5, 6]
SHORT_GAME = 40  # plies


def geometry(per_level, levels=LEVELS):
    found = []
    for level in levels:
        for number in range(per_level):
            shapes, counts = labelled(random.Random(f"benchmark {level} {number}"), level)
            answer = (str(sum(counts)),)
            found.append(Question(wording(shapes), answer, group=f"{level} shapes"))
    return Task("generated geometry", found)


def touching(total):
    """Whole-number scenes of two to four shapes, each with an exact touch."""
    scenes = (textbook(random.Random(f"benchmark {n}"), 2 + n % 3) for n in range(total))
    found = [Question(wording(shapes), (str(sum(counts)),)) for shapes, counts in scenes]
    return Task("touching scenes", found)


def public_geometry(data, level):
    return load_task("intersect_geometry", data / "intersect_geometry" / f"shapes_{level}")


def _chess(name, boards, total):
    found = []
    for position in islice(boards, total):
        mates = tuple(map(position.san, positions.mates(position)))
        text = transcripts.wording(position)
        found.append(Question(text, mates or (NO_MATE,)))
    return Task(name, found, scorer=score_mate)


def random_mates(total):
    """The first mating chance of each game of random moves that has one."""
    games = (positions.random_game(random.Random(f"benchmark {seed}")) for seed in count())
    firsts = (next(filter(positions.mates, game), None) for game in games)
    return _chess("first mates in random games", filter(None, firsts), total)


def short_random_games(total):
    """Games of random moves that offer a mate early, while the board still looks like a game's."""
    games = (positions.random_game(random.Random(f"benchmark {seed}")) for seed in count())
    firsts = (next(filter(positions.mates, islice(game, SHORT_GAME)), None) for game in games)
    return _chess("early mates in random games", filter(None, firsts), total)


def en_passant(total):
    """Staged positions whose only mates are captures en passant."""

    def boards():
        rng = random.Random("benchmark")
        while True:
            for board in map(positions.white_to_move, positions.random_game(rng)):
                staged = positions.staged(rng, board)
                if staged and staged[0].is_en_passant(staged[1]):
                    yield from filter(_mates_only_en_passant, positions.tightened(rng, *staged))

    found = [
        Question(board.fen(), tuple(map(board.san, positions.mates(board))))
        for board in islice(boards(), total)
    ]
    return Task("mates en passant", found, scorer=score_mate)


@cache
def games_with_en_passant(total):
    return _chess("games with a mate en passant", en_passant_games.games(), total)


def _mates_only_en_passant(board):
    mates = positions.mates(board)
    return bool(mates) and all(map(board.is_en_passant, mates))


def no_mates(folder, total):
    rng = random.Random("benchmark")
    games = positions.games(folder, "test")

    def boards():
        for number in count():
            position = notation.parse(games[number % len(games)])
            for _ in range(rng.randrange(1, len(position.move_stack))):
                position.pop()
            if not positions.mates(position):
                yield position

    return _chess("held-out positions with no mate", boards(), total)


def puzzles(folder, total):
    held = positions.puzzles(folder, "test")[:total]
    found = [Question(f"{fen} {move}", ("any mate",)) for fen, move in held]
    return Task("held-out puzzles", found, scorer=score_mate)


def scene_svg(transcribe, question):
    shapes = parse.parse(question)
    return transcribe(shapes, [0] * len(shapes))


@dataclass(frozen=True)
class Similarity:
    """Compare the last picture with the exact drawing. It is exactly right if every pixel is.

    Its repr shows its settings and no address, so that an evaluation with it can resume.
    """

    rasterizer: object
    exact_svg: Callable = field(repr=False)
    background: str | None = None

    def __call__(self, question, chain):
        if not chain.steps:
            return {"similarity": 0, "exact": 0}
        drawn = chain.steps[-1].image
        size = max(drawn.size)
        exact = self.rasterizer.rasterize(self.exact_svg(question.text), size=size)
        empty = self.background and self.rasterizer.rasterize(self.background, size=size)
        score = similarity(drawn, exact, background=empty)
        return {"similarity": score, "exact": float(score == 1)}


def with_similarity(task, rasterizer, exact_svg, background=None):
    return replace(task, measure=Similarity(rasterizer, exact_svg, background))


def textbook(rng, count):
    """Like `labelled`, with whole numbers and at least one exact touch."""
    while True:
        shapes = [random_shape(rng, 0) for _ in range(count)]
        with suppress(ValueError):
            counts = [len(points) for points in new_crossings(shapes)]
            if any(touches(shapes[:n]) or grazes(shapes[:n]) for n in range(2, count + 1)):
                return shapes, counts
