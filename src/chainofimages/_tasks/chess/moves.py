"""Chess a move at a time: SyMLLM is told one move, sees the last board, and writes the edits."""

import random
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import chess

from chainofimages._core.errors import ChainOfImagesError
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.chess import artwork
from chainofimages._tasks.chess.encoding import NO_MATE
from chainofimages._tasks.chess.notation import parse
from chainofimages._tasks.chess.question import check_asked
from chainofimages._tasks.chess.training.games import mating_games
from chainofimages._tasks.transcripts import DECLINED, Example, TranscriptTask

ASKED = "Mate in one?"
_REMOVE = [f'<remove id="{name}"/>' for name in chess.SQUARE_NAMES]
_PLACE = [
    f'<use id="{chess.square_name(at)}" x="{at % 8}" y="{7 - at // 8}"' for at in chess.SQUARES
]
_PIECE = {
    letter: f' href="#{"bw"[letter.isupper()]}{letter.upper()}"/>' for letter in "PNBRQKpnbrqk"
}
_TURN = [f'<use id="turn" href="#{side}"/>' for side in chess.COLOR_NAMES]


def _uses(board: chess.Board) -> list[str]:
    pieces = sorted(board.piece_map().items())
    return [_TURN[board.turn], *(_PLACE[at] + _PIECE[piece.symbol()] for at, piece in pieces)]


def board_svg(board: chess.Board) -> str:
    """Each piece has its square as its id, so a capture is one edit."""
    return f"{artwork.PREFIX}{''.join(_uses(board))}</svg>"


def _play(board: chess.Board, move: chess.Move) -> str:
    """Make the move, and return the edits that show it."""
    before, own, side = board.occupied, board.occupied_co[board.turn], board.turn
    board.push(move)
    left = sorted(chess.scan_forward(before & ~board.occupied), key=move.from_square.__ne__)
    reached = chess.scan_forward(board.occupied_co[side] & ~own)
    edits = [_REMOVE[at] for at in left]
    edits += [_PLACE[at] + _PIECE[str(board.piece_at(at))] for at in reached]
    return "".join(edits) + _TURN[board.turn] + MARKER


def _caption(board: chess.Board) -> str:
    """In hexadecimal: where each kind of piece is, where the mover's are, and whose turn it is."""
    kinds = board.pawns, board.knights, board.bishops, board.rooks, board.queens, board.kings
    return "".join(f"{mask:016x}" for mask in (*kinds, board.occupied_co[board.turn], board.turn))


def _often(board: chess.Board, move: chess.Move) -> float:
    """How much a move needs teaching: rare ones do, and those that two pieces seem able to make."""
    kind, to = board.piece_type_at(move.from_square) or chess.PAWN, move.to_square
    if board.is_en_passant(move) or move.promotion not in (None, chess.QUEEN):
        return 8
    others = board.pieces_mask(kind, board.turn) & ~chess.BB_SQUARES[move.from_square]
    if kind == chess.PAWN:
        doubled = others & chess.BB_FILES[move.from_square % 8]
        like_en_passant = to % 8 != move.from_square % 8 and to // 8 == (5 if board.turn else 2)
        return 3 if like_en_passant else 2 if move.promotion or doubled else 0.3
    if rivals := others & board.attackers_mask(board.turn, to):
        pinned = any(board.is_pinned(board.turn, at) for at in chess.scan_forward(rivals))
        return 20 if pinned else 3 if kind in (chess.ROOK, chess.KNIGHT) else 12
    straight = chess.BB_RANKS[to // 8] | chess.BB_FILES[to % 8]
    blocked = kind == chess.ROOK and others & straight
    return (
        4
        if kind == chess.QUEEN and others
        else 1.5
        if blocked
        else 0.7
        if others or kind == chess.QUEEN
        else 0.3
    )


def _examples(data: Path | None, seed: int) -> Iterator[Example]:
    rng = random.Random(seed)
    for place, game in mating_games(data):
        mate, board, turns, cues, often, drills = game.pop(), chess.Board(), [], [], [], []
        captions = [_caption(board)]
        for move in game.move_stack:
            cues.append(_cue(board, move))
            often.append(_often(board, move))
            # Mates are too few to learn SAN from, so other moves are spelled as if they were.
            for _ in range(int(min(0.1 + often[-1] ** 2 / 8, 2) + rng.random()) * (len(cues) > 24)):
                drills.append((ASKED, captions[-1] + _choice(board, move), _answer(cues[-1])))
            turns.append(_play(board, move))
            captions.append(_caption(board))
        drills += [(ASKED, f"{rng.choice(captions)}{NO_MATE}", DECLINED)] * (rng.random() < 0.3)
        captions[-1] += _choice(board, mate)
        transcript = TASK.prefix + "".join(turns) + _answer(_cue(board, mate))
        repeats = [int(share + rng.random()) for share in (*often, max(_often(board, mate), 2))]
        yield Example(
            " ".join(cues), transcript, place, tuple(captions), [*cues, ASKED], repeats, drills
        )


def _choice(board: chess.Board, move: chess.Move) -> str:
    """The move as the reader numbers it."""
    flip = 0 if board.turn else 56
    return str(64 * (move.from_square ^ flip) + (move.to_square ^ flip))


def _answer(move: str) -> str:
    return f"<!--Answer: {move}#-->"


def _cue(board: chess.Board, move: chess.Move) -> str:
    return board.san(move).rstrip("+#")


def _cues(question: str) -> list[str]:
    check_asked(question)
    game, board, cues = parse(question), chess.Board(), []
    if game.root() != board:
        raise ChainOfImagesError(
            'This model plays a game through from the usual start. For a FEN, use "chess".'
        )
    if game.is_checkmate():
        raise ChainOfImagesError("The game already ends in mate; leave out its last move.")
    for move in game.move_stack:
        cues.append(_cue(board, move))
        board.push(move)
    return [*cues, ASKED]


def _review(question: str, text: str) -> tuple[str, ...]:
    board, drawn = parse(question), dict[str, str]()
    for element, name in re.findall(
        r'(<\w+ id="(\w+)"[^<>]*+>)', "".join(_uses(chess.Board())) + text
    ):
        drawn[name] = element
    if set(drawn.values()) - set(_REMOVE) != set(_uses(board)):
        return ("The model's board differs from the game's.",)
    if not (answer := re.search(r"<!--Answer: (.{1,12})-->", text)):
        return ()
    with suppress(ValueError):
        board.push_san(answer[1])
    return () if board.is_checkmate() else (f"The model chose {answer[1]}, which is not mate.",)


TASK = TranscriptTask(
    prefix=board_svg(chess.Board()),
    examples=_examples,
    cues=_cues,
    review=_review,
    encoder="piece_encoder",
    words=[
        *chess.SQUARE_NAMES,
        *_REMOVE,
        *_PLACE,
        *_PIECE.values(),
        *(turn + MARKER for turn in _TURN),
        *("O-O", "O-O-O", ASKED, "<!--Answer: ", "#-->"),
    ],
)
