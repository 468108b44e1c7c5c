"""Reasons to withhold a move. A check never supplies or mends one."""

import re

import chess

from chainofimages._core.values import NoAnswer

SEES_NO_MATE = "The reader sees no mate in one."
OTHER_BOARD = NoAnswer("The model's board differs from the game's.", false_pictures=True)
_ANSWER = re.compile(r"<!--Answer: (.{1,12})-->")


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
