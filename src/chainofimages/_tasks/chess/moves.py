"""Chess a move at a time: SyMLLM is told one move, sees the last board, and writes the edits."""

import re

import chess

from chainofimages import ChainOfImagesError, NoAnswer
from chainofimages._svg.scan import MARKER
from chainofimages._tasks.chess.board import PREFIX, empty_board, piece_id
from chainofimages._tasks.chess.notation import OTHER_BOARD, check_answer, position_asked_about

ASKED = "Mate in one?"
_REMOVE = [f'<remove id="{name}"/>' for name in chess.SQUARE_NAMES]
_PLACE = [
    f'<use id="{chess.square_name(at)}" x="{chess.square_file(at)}" y="{7 - chess.square_rank(at)}"'
    for at in chess.SQUARES
]
PIECE = {
    letter: f' href="#{piece_id(chess.Piece.from_symbol(letter))}"/>' for letter in "PNBRQKpnbrqk"
}
TURN = [f'<use id="turn" href="#{side}"/>' for side in chess.COLOR_NAMES]
_ELEMENT = re.compile(r'<\w+ id="(?P<id>\w+)"[^<>]*+>')
# The model reads and writes each of these as one token.
WORDS = [
    *chess.SQUARE_NAMES,
    *_REMOVE,
    *_PLACE,
    *PIECE.values(),
    *(turn + MARKER for turn in TURN),
    *("O-O", "O-O-O", ASKED, "<!--Answer: ", "#-->"),
]
# The board of "symllm-chess-general" is legible at eight pixels a square. It has no frame, so its
# squares line up with an encoder's grid. They are green when White is to move, and otherwise brown.
SMALL_BOARD = empty_board("small_board.svg")
# Fewer tokens make a step quicker. A move's cue ends in its square, and its edits in its piece.
SMALL_BOARD_WORDS = [
    *WORDS,
    *(f"{name}\n" for name in chess.SQUARE_NAMES),
    *(piece + TURN[letter.islower()] + MARKER for letter, piece in PIECE.items()),
    *(f"<!--{letter} to " for letter in "PNBRQK"),
    *(f" from {name}--><!--Answer: " for name in chess.SQUARE_NAMES),
    f"{ASKED}\n",
]


def elements(board: chess.Board) -> list[str]:
    pieces = sorted(board.piece_map().items())
    return [TURN[board.turn], *(_PLACE[at] + PIECE[piece.symbol()] for at, piece in pieces)]


def board_svg(board: chess.Board) -> str:
    """Each piece has its square as its id, so a capture is one edit."""
    return f"{PREFIX}{''.join(elements(board))}</svg>"


def play(board: chess.Board, move: chess.Move) -> str:
    """Make the move, and return the edits that show it."""
    mover = board.turn
    occupied = board.occupied
    own = board.occupied_co[board.turn]
    board.push(move)
    vacated = sorted(
        chess.SquareSet(occupied & ~board.occupied), key=lambda at: at != move.from_square
    )
    reached = chess.SquareSet(board.occupied_co[mover] & ~own)
    edits = [_REMOVE[at] for at in vacated]
    edits += [_PLACE[at] + PIECE[str(board.piece_at(at))] for at in reached]
    return "".join(edits) + TURN[board.turn] + MARKER


def cue(board: chess.Board, move: chess.Move) -> str:
    return board.san(move).rstrip("+#")


def cues(question: str) -> list[str]:
    game = position_asked_about(question)
    board = chess.Board()
    told = []
    if game.root() != board:
        raise ChainOfImagesError(
            'This model plays a game through from the usual start. For a FEN, use "chess".'
        )
    if game.is_checkmate():
        raise ChainOfImagesError("The game already ends in mate; leave out its last move.")
    for move in game.move_stack:
        told.append(cue(board, move))
        board.push(move)
    return [*told, ASKED]


def review(question: str, text: str) -> NoAnswer | None:
    board = position_asked_about(question)
    written = _ELEMENT.finditer("".join(elements(chess.Board())) + text)
    latest = {element["id"]: element[0] for element in written}
    if set(latest.values()) - set(_REMOVE) != set(elements(board)):
        return OTHER_BOARD
    return check_answer(board, text)


def small_board_svg(board: chess.Board) -> str:
    return f"{SMALL_BOARD}{''.join(elements(board))}</svg>"


def conclusion(board: chess.Board, mate: chess.Move) -> str:
    """The model names the piece, its target and its origin, and then spells the move."""
    letter = str(board.piece_at(mate.from_square)).upper()
    target, origin = chess.square_name(mate.to_square), chess.square_name(mate.from_square)
    return f"<!--{letter} to {target} from {origin}--><!--Answer: {board.san(mate)}-->"
