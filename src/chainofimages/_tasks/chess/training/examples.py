"""SyMLLM's examples, from games that end in mate."""

import random
from collections.abc import Iterator
from pathlib import Path

import chess

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._runtime.user_files import read_text
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.chess import moves
from chainofimages._tasks.chess.board import board_svg
from chainofimages._tasks.chess.drawer import NO_MATE, as_seen
from chainofimages._tasks.chess.notation import NoGameError, parse, split_games
from chainofimages.symllm._task import DECLINED, Example, Lesson, Turn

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
