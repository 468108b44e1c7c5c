"""SyMLLM's chess tasks and their examples, from games that end in mate.

A lesson shows one board. It asks for the mate, if there is one, and for the edits that a few moves
would make. Boards are mirrored and have their colours swapped, and rare moves are asked more often.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import chess

from chainofimages import ChainOfImagesError, NoAnswer
from chainofimages._runtime.user_files import read_text
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.chess import moves
from chainofimages._tasks.chess.board import PREFIX, board_svg, contents
from chainofimages._tasks.chess.drawer import NO_MATE, as_seen
from chainofimages._tasks.chess.notation import (
    OTHER_BOARD,
    SEES_NO_MATE,
    NoGameError,
    check_answer,
    parse,
    position_asked_about,
    split_games,
)
from chainofimages._tasks.chess.training import positions
from chainofimages.symllm._task import DECLINED, Example, Lesson, TranscriptTask, Turn

INSTRUCTION = "In the following chess position, find a checkmate-in-one move."
# How often in an epoch a move is taught. Rare moves need it, and so do those that two pieces
# seem able to make.
_PLAIN = 0.3
_BESIDE_ITS_KIND = 0.7
_ROOK_BEHIND_A_BLOCKER = 1.5
_PROMOTION_OR_DOUBLED_PAWN = 2
_LIKE_EN_PASSANT = 3
_USUAL_RIVALS = 3  # two rooks or two knights
_ONE_OF_TWO_QUEENS = 4
_RARE = 8
_UNUSUAL_RIVALS = 12
_PINNED_RIVAL = 20
_LEAST_FOR_A_MATE = 2
_OPENING_PLIES = 24  # Moves of the opening are too much alike to drill.
_LEAST_DRILLS, _MOST_DRILLS = 0.1, 2
_NO_MATE_SHARE = 0.3  # of the games, which also teach the model to decline
# How often a lesson is on a board before the game's last, on its last, on that with a few pieces
# added, moved or taken away, or on a puzzle.
_ODDS = {"earlier": 12, "last": 24, "varied": 24, "puzzle": 40}
_TRIES = 4  # to vary a board so that it still has a mate
_MOVES_BESIDE_A_MATE, _MOVES_ALONE = 3, 5  # so that all lessons are about equally long
_CASTLING = 4  # how often it is taught, on the scale of `rarity`
_CANDIDATES = 12  # of a board's legal moves, among which the rare ones are preferred


def mating_games(data: Path | None) -> Iterator[tuple[str, chess.Board]]:
    """Each after its place. Those that do not go from the usual start to a mate are passed over."""
    if data is None:
        raise ChainOfImagesError("The chess task needs data: a PGN file of games that end in mate.")
    for line, game in split_games(read_text(data)):
        place = f"{data}, line {line}"
        try:
            board = parse(game)
        except NoGameError:
            continue
        except ChainOfImagesError as error:
            raise ChainOfImagesError(f"{place}: {error}") from error
        if board.is_checkmate() and board.root() == chess.Board():
            yield place, board


def wording(board: chess.Board) -> str:
    """The question as BIG-bench words it."""
    played = chess.Board().variation_san(board.move_stack)
    return f"{INSTRUCTION}\n{played}" + (f" {board.fullmove_number}." if board.turn else "")


def whole_boards(data: Path | None, seed: int) -> Iterator[Example]:
    """As in the paper: the last position, drawn at once."""
    for place, board in mating_games(data):
        mate = board.pop()
        transcript = f"{board_svg(board)}{MARKER}<!--Answer: {board.san(mate)}-->"
        yield Example(wording(board), transcript, place)


def move_by_move(data: Path | None, seed: int) -> Iterator[Example]:
    rng = random.Random(seed)
    for place, game in mating_games(data):
        yield _game_example(game, place, rng)


def _game_example(game: chess.Board, place: str, rng: random.Random) -> Example:
    mate = game.pop()
    board = chess.Board()
    captions = [_caption(board)]
    turns = list[Turn]()
    weights = list[float]()
    drills = list[Lesson]()
    for move in game.move_stack:
        cue = moves.cue(board, move)
        weights.append(rarity(board, move))
        count = _drills_for(weights[-1], rng)
        if len(turns) >= _OPENING_PLIES:
            # Mates are too few to learn SAN from, so other moves are spelled as if they were.
            chosen = captions[-1] + _choice(board, move)
            drills.append(Lesson([Turn(moves.ASKED, _answer(cue))] * count, caption=chosen))
        turns.append(Turn(cue, moves.play(board, move)))
        captions.append(_caption(board))
    quiet_board = rng.choice(captions)
    if rng.random() < _NO_MATE_SHARE:
        drills.append(Lesson([Turn(moves.ASKED, DECLINED)], caption=f"{quiet_board}{NO_MATE}"))
    captions[-1] += _choice(board, mate)
    weights.append(max(rarity(board, mate), _LEAST_FOR_A_MATE))
    turns.append(Turn(moves.ASKED, _answer(moves.cue(board, mate))))
    lessons = [
        Lesson([turn] * _rounded_at_random(weight, rng), caption=caption)
        for turn, weight, caption in zip(turns, weights, captions, strict=True)
    ]
    return Example(
        " ".join(turn.cue for turn in turns[:-1]),
        moves.board_svg(chess.Board()) + "".join(turn.text for turn in turns),
        place,
        captions=captions,
        lessons=lessons + drills,
    )


def _rounded_at_random(value: float, rng: random.Random) -> int:
    return int(value + rng.random())


def _drills_for(weight: float, rng: random.Random) -> int:
    return _rounded_at_random(min(_LEAST_DRILLS + weight**2 / _RARE, _MOST_DRILLS), rng)


def rarity(board: chess.Board, move: chess.Move) -> float:
    """How often a move is taught, against one that is neither rare nor plain."""
    if board.is_en_passant(move) or move.promotion not in (None, chess.QUEEN):
        return _RARE
    kind = board.piece_type_at(move.from_square) or chess.PAWN
    others = board.pieces(kind, board.turn) - chess.SquareSet([move.from_square])
    if kind == chess.PAWN:
        return _weight_of_a_pawn(board, move, others)
    if rivals := others & board.attackers(board.turn, move.to_square):
        if any(board.is_pinned(board.turn, at) for at in rivals):
            return _PINNED_RIVAL
        return _USUAL_RIVALS if kind in (chess.ROOK, chess.KNIGHT) else _UNUSUAL_RIVALS
    if kind == chess.QUEEN:
        return _ONE_OF_TWO_QUEENS if others else _BESIDE_ITS_KIND
    rank = chess.square_rank(move.to_square)
    file = chess.square_file(move.to_square)
    if kind == chess.ROOK and others & (chess.BB_RANKS[rank] | chess.BB_FILES[file]):
        return _ROOK_BEHIND_A_BLOCKER
    return _BESIDE_ITS_KIND if others else _PLAIN


def _weight_of_a_pawn(board: chess.Board, move: chess.Move, others: chess.SquareSet) -> float:
    reaches_the_sixth = chess.BB_SQUARES[as_seen(move.to_square, not board.turn)] & chess.BB_RANK_6
    if board.is_capture(move) and reaches_the_sixth:
        return _LIKE_EN_PASSANT
    if move.promotion or others & chess.BB_FILES[chess.square_file(move.from_square)]:
        return _PROMOTION_OR_DOUBLED_PAWN
    return _PLAIN


def _caption(board: chess.Board) -> str:
    """In hexadecimal: where each kind of piece is, where the mover's are, and whose turn it is."""
    kinds = board.pawns, board.knights, board.bishops, board.rooks, board.queens, board.kings
    return "".join(f"{mask:016x}" for mask in (*kinds, board.occupied_co[board.turn], board.turn))


def _choice(board: chess.Board, move: chess.Move) -> str:
    """The move as the reader numbers it."""
    source, target = (as_seen(at, not board.turn) for at in (move.from_square, move.to_square))
    return str(len(chess.SQUARES) * source + target)


def _answer(move: str) -> str:
    return f"<!--Answer: {move}#-->"


def games_with_lessons(data: Path | None, seed: int) -> Iterator[Example]:
    if data is None or not data.is_dir():
        raise ChainOfImagesError(
            "chess-general needs data: a folder with games.pgn and mate_in_one_puzzles.csv."
        )
    games = list(mating_games(data / "games.pgn"))
    puzzles = positions.puzzles(data, "train")
    for number, (place, game) in enumerate(games):
        mate = game.pop()
        board = chess.Board()
        transcript = moves.small_board_svg(board)
        cues = []
        for move in game.move_stack:
            cues.append(moves.cue(board, move))
            transcript += moves.play(board, move)
        yield Example(
            " ".join(cues),
            transcript + moves.conclusion(game, mate),
            place,
            new_lesson=partial(_lesson, game, puzzles[number :: len(games)]),
        )


def _lesson(game: chess.Board, puzzles: Sequence[tuple[str, str]], rng: random.Random) -> Lesson:
    (kind,) = rng.choices(list(_ODDS), list(_ODDS.values()))
    if kind == "earlier":
        return _earlier_lesson(game, rng)
    boards: Iterable[chess.Board | None] = []
    if kind == "puzzle" and puzzles:
        boards = [positions.puzzle_board(rng.choice(puzzles))]
    elif kind == "varied":
        boards = (positions.varied(rng, positions.white_to_move(game)) for _ in range(_TRIES))
    for board in filter(None, chain(boards, [game.copy(stack=False)])):
        if mates := positions.mates(board):
            break
    return _mate_lesson(*_mirrored(board, rng.choice(mates), rng.randrange(4)), rng)


def _mirrored(board: chess.Board, move: chess.Move, view: int) -> tuple[chess.Board, chess.Move]:
    """One of four views: with the colours swapped or not, and from left to right or not."""
    swaps_colours, flips_files = divmod(view, 2)
    flips_files &= not board.is_castling(move)
    board = board.mirror() if swaps_colours else board.copy(stack=False)
    if flips_files:
        board.apply_transform(chess.flip_horizontal)
        board.castling_rights = chess.BB_EMPTY
    flip = chess.A8 * swaps_colours + chess.H1 * flips_files
    return board, chess.Move(move.from_square ^ flip, move.to_square ^ flip, move.promotion)


def _mate_lesson(board: chess.Board, mate: chess.Move, rng: random.Random) -> Lesson:
    turns = [Turn(moves.ASKED, moves.conclusion(board, mate))]
    turns += [_move_turn(board, move) for move in _some_moves(board, _MOVES_BESIDE_A_MATE, rng)]
    return Lesson(turns, drawing=moves.small_board_svg(board))


def _earlier_lesson(game: chess.Board, rng: random.Random) -> Lesson:
    """Only here are there openings, castling and en passant, so the move played is always asked."""
    board = chess.Board()
    odds = []
    for move in game.move_stack:
        odds.append(_CASTLING if board.is_castling(move) else 1 + rarity(board, move))
        board.push(move)
    (ply,) = rng.choices(range(len(odds)), odds)
    while len(board.move_stack) > ply:
        played = board.pop()
    board, played = _mirrored(board, played, 2 * rng.randrange(2))
    asked = [played, *_some_moves(board, _MOVES_ALONE - 1, rng)]
    turns = [_move_turn(board, move) for move in asked]
    return Lesson(turns, drawing=moves.small_board_svg(board))


def _some_moves(board: chess.Board, count: int, rng: random.Random) -> list[chess.Move]:
    legal = list(board.legal_moves)
    candidates = rng.sample(legal, min(len(legal), _CANDIDATES))
    # Sorting by this key draws without replacement, in proportion to the rarity.
    candidates.sort(key=lambda move: rng.expovariate(rarity(board, move)))
    return candidates[:count]


def _move_turn(board: chess.Board, move: chess.Move) -> Turn:
    turn = Turn(moves.cue(board, move), moves.play(board, move))
    board.pop()
    return turn


def _draft(question: str, text: str) -> str:
    if MARKER in text:
        return "<!--Answer:"
    try:
        return contents(parse(question)) + MARKER
    except ChainOfImagesError:
        return ""


def _review(question: str, text: str) -> NoAnswer | None:
    board = position_asked_about(question)
    return check_answer(board, text) if text.startswith(contents(board)) else OTHER_BOARD


WHOLE_BOARDS = TranscriptTask(prefix=PREFIX, examples=whole_boards, draft=_draft, review=_review)
MOVES = TranscriptTask(
    prefix=moves.board_svg(chess.Board()),
    examples=move_by_move,
    cues=moves.cues,
    review=moves.review,
    declining=SEES_NO_MATE,
    words=moves.WORDS,
)
GENERAL = TranscriptTask(
    prefix=moves.small_board_svg(chess.Board()),
    examples=games_with_lessons,
    cues=moves.cues,
    review=moves.review,
    words=moves.SMALL_BOARD_WORDS,
)
