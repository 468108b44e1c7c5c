"""The text rival of "symllm-chess-general": each board is 64 letters in place of its picture.

The language model, the lessons and the steps are those of the recipe `chess-general`. Train it:

    python benchmarks/chess_text_rival.py DATA/chess_train runs/chess-text
"""

import sys
from functools import cache

import chess
import torch

from chainofimages import ChainOfImages
from chainofimages._tasks.chess import moves
from chainofimages.drawers import SyMLLM
from chainofimages.rasterizers import Resvg
from chainofimages.symllm import train

SIDE, SQUARE = 64, 8  # pixels
LETTERS = ".PNBRQKpnbrqk"


def squares_of(image):
    pixels = torch.frombuffer(bytearray(image.tobytes()), dtype=torch.uint8)
    tiles = pixels.view(8, SQUARE, 8, SQUARE * 3).transpose(1, 2).reshape(64, -1)
    return [tile.tobytes() for tile in tiles.numpy()]


@cache
def vocabulary():
    """A token is a square's letter and the side to move, which is all that its picture shows."""
    tokens = {}
    for turn in chess.COLORS:
        for number, letter in enumerate(LETTERS):
            board = chess.Board(None)
            board.turn = turn
            if letter != ".":
                board.set_piece_map(dict.fromkeys(chess.SQUARES, chess.Piece.from_symbol(letter)))
            image = Resvg().rasterize(moves.small_board_svg(board), size=SIDE)
            tokens |= dict.fromkeys(squares_of(image), number + turn * len(LETTERS))
    return tokens


class BoardLetters(torch.nn.Module):
    """An embedding table for the 64 letters.

    The loop hands an encoder a picture, so each letter is looked up by its square's exact bytes.
    Nothing is learned from pixels, and no letter can be misread.
    """

    tokens, width = 64, 128

    def __init__(self):
        super().__init__()
        self.embedding = torch.nn.Embedding(2 * len(LETTERS), self.width)
        self.vocabulary = vocabulary()

    def pixels(self, image):
        return torch.tensor([self.vocabulary[square] for square in squares_of(image)])

    def forward(self, letters):
        return self.embedding(letters)


def load(folder):
    return ChainOfImages(drawer=SyMLLM.from_pretrained(folder, encoder=BoardLetters))


if __name__ == "__main__":
    data, out = sys.argv[1:]
    train("chess-general", out, data=data, encoder=f"{__file__}:BoardLetters")
