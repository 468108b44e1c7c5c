"""Reasons to refuse a question or withhold a move. A check never supplies or mends one."""

import re

import chess

from chainofimages import ChainOfImagesError, NoAnswer
from chainofimages._core.errors import excerpt
from chainofimages._core.text import sentences_in
from chainofimages._tables.numbers import plain
from chainofimages._tasks.chess.notation import parse

_NOT_PROSE = re.compile(
    r'\{[^{}]*+\}|\[\s*+\w++\s++"[^"\n]*+"\s*+\]|(?<!\S)(?:\S*?(?:[a-h][1-8]|[O0]-[O0])\S*+|\d++\.++|[?!]++)'
)
_ASKS = re.compile(
    r"\?|^\W*(?:please )?(?:who|whose|whom|what|which|how|why|where|when|is|are|was|were|does"
    r"|did|can|"
    r"could|has|have|should|list|name|count|give|tell|evaluate|describe|explain|find|show|convert|"
    r"summari[sz]e|annotate|analy[sz]e|draw|print|write)\b"
)
_FOR_THE_MOVE = re.compile(
    r"\b(?:check ?)?mat(?:e|es|ing)\b|\bm1\b|\b(?:best|winning|next|final|finishing|last) move\b"
    r"(?! (?:was|played))"
    r"|\b(?:win|wins|finish|finishes|end|ends)\b(?! material)|\bshould \w+ (?:play|do|move)\b"
    r"|\b(?:white|black) to (?:play|move)\b|^\W*(?:can|could) you (?:please )?(?:help|solve"
    r"|find it)"
    r"|^\W*(?:what now|any ideas|find (?:it|the move))"
)
_SOMETHING_ELSE = re.compile(
    r"\bin (?:[2-9]|\d\d|two|three|four|five)\b|\bhow many\b|\bwhy\b|\b(?:avoid|prevent|stop"
    r"|defend)"
    r"|\b(?:who|whose|whom)\b|\b(?:what|which) (?:was|square|piece|side|opening)\b|\bwas the\b"
    r"|\b(?:is|was) (?:it|this|that|the \w+)(?: position)? (?:a |in )?(?:check ?)?mate\W*$"
)
_MATING_SIDE = re.compile(
    r"\b(white|black)(?:'s|s)?(?: (?:can|could|should|must|has|have|to|now|an?|the|quickest|best"
    r"|only"
    r"|deliver|give|play|force|find|get))* (?:(?:check ?)?mat(?:e|es|ing)|win(?:s|ning)?|move)\b"
    r"|\b(?:for|as|play|playing|am|i'm|can|does|should|could) (white|black)\b(?!'s| (?:be|get) )"
)
_MATED_SIDE = re.compile(
    r"\b(?:(?:check ?)?mates?|against|beat) (?:the )?(white|black)\b(?! (?:can|could|has|to))"
    r"|\b(white|black) (?:be|gets?|is) (?:check ?)?mated"
)
SEES_NO_MATE = "The reader sees no mate in one."
OTHER_BOARD = NoAnswer("The model's board differs from the game's.", false_pictures=True)
_ANSWER = re.compile(r"<!--Answer: (.{1,12})-->")


def position_asked_about(question: str) -> chess.Board:
    """The position, if what is asked is the mate in one of the side whose move it is."""
    prose = _NOT_PROSE.sub("\n", plain(question))
    _check_asked(prose)
    board = parse(question)
    mover, waiting = (chess.COLOR_NAMES[side] for side in (board.turn, not board.turn))
    # Words before the last move may be about an earlier turn, unless they speak of the mate.
    *earlier, last = prose.lower().rstrip().split("\n")
    words = "\n".join([*(part for part in earlier if "mat" in part), last])
    mating, mated = (
        {a or b for a, b in side.findall(words)} for side in (_MATING_SIDE, _MATED_SIDE)
    )
    if mating == {waiting} or mated == {mover}:
        raise ChainOfImagesError(
            f"The question asks for {waiting}'s mate, but it is {mover}'s move."
        )
    return board


def _check_asked(prose: str) -> None:
    for sentence in sentences_in(prose):
        text = sentence.lower()
        asks = _ASKS.search(text) and re.search("[a-z]{2}", text)
        longer = re.search(r"mate in (?:[2-9]|two|three|four|five)\b", text)
        if longer or (asks and (_SOMETHING_ELSE.search(text) or not _FOR_THE_MOVE.search(text))):
            raise ChainOfImagesError(
                f"This task only finds a mate in one, and does not answer {excerpt(sentence)}."
            )


def check_move(board: chess.Board, move: chess.Move, chooser: str) -> NoAnswer | None:
    if move not in list(board.legal_moves):
        return NoAnswer(f"The {chooser} chose {move.uci()}, which is illegal.")
    if not (san := board.san(move)).endswith("#"):
        return NoAnswer(f"The {chooser} chose {san}, which is not mate.")
    return None


def check_answer(board: chess.Board, transcript: str) -> NoAnswer | None:
    if not (answer := _ANSWER.search(transcript)):
        return None
    try:
        return check_move(board, board.parse_san(answer[1]), "model")
    except ValueError:
        return NoAnswer(f"The model chose {answer[1]}, which is illegal.")
