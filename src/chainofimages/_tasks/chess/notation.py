"""A chess question as people paste it: its position, what it asks, and the check of an answer.

`chess.pgn.read_game` reads `♘f3` as a pawn move, and stops without a word at an illegal move or
a blank line. So this file finds the tokens, and python-chess only judges one move at a time.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

import chess

from chainofimages import ChainOfImagesError, NoAnswer
from chainofimages._core.errors import excerpt
from chainofimages._core.text import sentences_in
from chainofimages._tables.numbers import plain

MAX_CHARS = 200_000
_SYMBOLS = str.maketrans("♔♕♖♗♘♚♛♜♝♞×†‡", "KQRBNKQRBNx+#", "♙♟")
_HEADER = re.compile(r'\[\s*+(\w++)\s++"((?:[^"\\\n]|\\.)*+)"\s*+\]')
_GAME_START = re.compile(rf"(?m)^[ \t]*+(?:(?:{_HEADER.pattern}\s*+)++(?:1\.)?|1\.(?!\s*\.))")
_FEN = re.compile(
    r"(?<![\w/])(?P<board>[A-Za-z\d]{1,8}+(?:/[A-Za-z\d]{1,9}+){5,8}+)"
    r"(?:\s++(?P<turn>[wbWB])\b(?:\s++(?P<castling>[KQkq]{1,4}|-)(?![\w-])"
    r"(?:\s++(?P<passant>[a-h][36]|-)(?![\w-])(?:\s++\d++\s++(?P<number>\d{1,4})\b(?!\.\S))?)?)?)?"
)
_TURN = re.compile(r"\b(white|black)(?:'s| is)? (?:to (?:play|move|mate)|move|turn|mates)\b", re.I)
_COMMENT = re.compile(r"\{[^{}]*+\}")
_TOKEN = re.compile(
    r"""
    (?P<comment> \{[^{}]*+\} | (?m:^%).*+ | \$\d++ | \be\.p\.? )  # also $14, and e.p.
    | (?P<open>\() | (?P<close>\)) | (?P<brace>[{}]) | (?P<semicolon>;)
    | (?P<result> (?:1-0|0-1|1/2-1/2) (?![\w-]) )
    | (?P<number>\d{1,4}+) (?: \s?\.[. ]*+ | \)(?=\s) | (?=\s++[A-Za-z]{1,2}[-x\d]) )  # 1. 1) 1 e4
    | (?P<word> [\w@] (?:[\w@=/+#:-] | \([QRBN]\))*+ | (?<!\S)--(?!\S) )
    """,
    re.VERBOSE,
)
# It is generous, so that a mistyped move gets an error and is not passed over as prose.
_LOOKS_LIKE_MOVE = re.compile(
    r"""
    (?!Q\d+:) [^\W\d].{0,5}?\d      # a letter and soon a digit, but not the label "Q1:"
    | .*[a-h][1-8]                  # anything with a square in it
    | (?: [0Oo]-?[0Oo](?:-?[0Oo])? | -- | (?i:castles)
        | (?!Be)[KQRBN][a-h]        # a move that lacks its rank, but not the word "Be"
        | [a-hKQRBNP]x[a-hKQRBNP]   # a capture that names no square
        | ab|ba|bc|cb|cd|dc|de|ed|ef|fe|fg|gf|gh|hg  # a pawn's capture, by its two files
      ) [+#]*$
    """,
    re.VERBOSE,
)
_PIECES = {"king": "K", "queen": "Q", "rook": "R", "bishop": "B", "knight": "N", "pawn": ""}
_APART = re.compile(  # "N f3" and "knight to f3", but not the promotion in "e8=Q b2"
    rf"(?<![=/])\b(?:([KQRBN])|(?i:({'|'.join(_PIECES)})))(?: to| takes| x)? (?=x?[a-h][1-8])"
)
_REST_OF_LINE, _NUMBERED_LINE = re.compile(r".{0,2000}"), re.compile(r"\s++\d++\.")
_LONG = re.compile(r"([KQRBNP]?)([a-h][1-8])([-x]?)([a-h][1-8])=?([QRBNqrbn]?)")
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


class NoGameError(ChainOfImagesError):
    """The text holds no game of standard chess at all."""


def parse(text: str) -> chess.Board:
    """The position that `text` gives: a FEN, moves from the start, or a FEN and then moves."""
    if len(text) > MAX_CHARS:
        raise ChainOfImagesError(f"A chess question may have at most {MAX_CHARS:,} characters.")
    text = plain(text).translate(_SYMBOLS).replace("\r\n", "\n").replace("\r", "\n")
    headers = dict(_HEADER.findall(text))
    if headers.get("Variant", "standard").lower() not in ("standard", "from position", "chess"):
        raise NoGameError(f"Only standard chess is read, not {excerpt(headers['Variant'])}.")
    text = _HEADER.sub(lambda tag: tag[2] if tag[1].upper() == "FEN" else "", text)
    text = re.sub(r"(?<=[0O]) - ?(?=[0O]\b)", "-", re.sub(r"[ \t_]++", " ", text))
    prose = _COMMENT.sub(" ", text)
    turns = {side.lower() == "white" for side in _TURN.findall(prose)}
    fens = list(_FEN.finditer(prose))
    if len(fens) > 1:
        raise ChainOfImagesError("The question has more than one FEN; give one position.")
    board = _position(fens[0], turns) if fens else chess.Board()
    start = board.turn
    moves = text.replace(fens[0][0], " ") if fens else text
    if apart := _APART.search(_COMMENT.sub(" ", moves)):
        raise ChainOfImagesError(
            f"{excerpt(apart[0].strip())} stands apart from its square, which could be a pawn's "
            "move. Write a piece's move as one word, such as Nf3."
        )
    _play(board, moves)
    if not fens and not board.move_stack:
        raise NoGameError(f"Found no chess moves and no FEN in {excerpt(text.strip())}.")
    may_be_named = {start, board.turn} if fens else {board.turn}
    if turns and turns.isdisjoint(may_be_named):
        side = chess.COLOR_NAMES[board.turn]
        raise ChainOfImagesError(f"The question names the other side, but it is {side}'s move.")
    return board


def _position(fen: re.Match[str], turns: set[bool]) -> chess.Board:
    if not fen["turn"] and len(turns) != 1:
        raise ChainOfImagesError('The FEN does not say whose move it is: add "w" or "b" after it.')
    named_turn = "w" if chess.WHITE in turns else "b"
    turn = (fen["turn"] or named_turn).lower()
    rest = f"{fen['castling'] or 'KQkq'} {fen['passant'] or '-'} 0 {fen['number'] or 1}"
    try:
        board = chess.Board(f"{fen['board']} {turn} {rest}")
    except ValueError as error:
        raise ChainOfImagesError(f"The FEN is not valid: {error}") from None
    board.castling_rights = board.clean_castling_rights()
    kings = [len(board.pieces(chess.KING, side)) for side in chess.COLORS]
    fault = board.status() & (chess.STATUS_PAWNS_ON_BACKRANK | chess.STATUS_INVALID_EP_SQUARE)
    if kings != [1, 1] or fault or board.was_into_check():
        reason = (board.status().name or "").lower().replace("_", " ").replace("|", ", ")
        raise ChainOfImagesError(f"The FEN is not a position that can be played: {reason}.")
    return board


def _main_line(text: str) -> Iterator[tuple[str, str]]:
    """The tokens outside comments and variations, as (kind, text)."""
    brackets: list[str] = []  # Each is a "variation" or, before the first move, an "aside".
    position = 0
    started = False
    while match := _TOKEN.search(text, position):
        kind = match.lastgroup or ""
        position = match.end()
        if kind == "brace":
            raise ChainOfImagesError(f"A comment's {match[0]!r} has no partner.")
        if kind == "semicolon":
            position += _comment_length(text, position) if started else 0
        elif kind == "open":
            brackets.append("variation" if started else "aside")
        elif kind == "close" and not brackets:
            raise ChainOfImagesError("A variation's ')' has no '('.")
        elif kind == "close" or (kind == "number" and brackets and match[0].endswith(")")):
            brackets.pop()
        elif kind != "comment" and brackets[-1:] != ["variation"]:
            started |= _is_move(match)
            yield kind, match[kind]
    if brackets[-1:] == ["variation"]:
        raise ChainOfImagesError("A variation's '(' is never closed.")


def _comment_length(text: str, position: int) -> int:
    """In PGN a semicolon starts a comment, but people also use one between numbered moves."""
    rest = _REST_OF_LINE.match(text, position)
    assert rest
    tokens = list(_TOKEN.finditer(rest[0]))
    if any(token["number"] for token in tokens[:1]):
        return 0
    if not any(map(_is_move, tokens)) or _NUMBERED_LINE.match(text, rest.end()):
        return len(rest[0])
    raise ChainOfImagesError(
        f"Cannot tell whether {excerpt(rest[0].strip())} is a comment or more moves: "
        "put it in {braces}, or start it with its move's number."
    )


def _is_move(token: re.Match[str]) -> bool:
    return bool(token["word"] and _LOOKS_LIKE_MOVE.match(token["word"]))


def _play(board: chess.Board, text: str) -> None:
    number: int | None = None  # a move number that has not had its move yet
    skipped: str | None = None  # a word that followed such a number
    ended = False
    # A diagram's moves are often numbered from 1, whatever its FEN says. Its first move tells.
    offset = 0 if board.board_fen() == chess.STARTING_BOARD_FEN else None
    for kind, token in _main_line(text):
        if kind == "result":
            ended = bool(board.move_stack)
        elif kind == "number":
            number = int(token)
        elif not _LOOKS_LIKE_MOVE.match(token):
            skipped = token if number is not None and board.move_stack else skipped
            number = None
        else:
            if offset is None:
                offset = (number or board.fullmove_number) - board.fullmove_number
            current = board.fullmove_number + offset
            place = f"move {current} for {chess.COLOR_NAMES[board.turn].title()}"
            if ended:
                raise ChainOfImagesError(f"{excerpt(token)} follows the result; give one game.")
            if skipped:
                raise ChainOfImagesError(f"{excerpt(skipped)}, {place}, is not a move.")
            if number not in (None, current):
                raise ChainOfImagesError(f"{excerpt(token)} is numbered {number}, but is {place}.")
            try:
                board.push(read_move(board, token))
            except ValueError as error:
                raise ChainOfImagesError(f"{excerpt(token)}, {place}, is {error}.") from None
            number = None


def read_move(board: chess.Board, token: str) -> chess.Move:
    """Read SAN, UCI or long algebraic. A ValueError says what is wrong with the move."""
    if token == "--":
        raise ValueError("a null move, which is illegal")
    text = _in_standard_spelling(token)
    try:
        if long := _LONG.fullmatch(text):
            move = board.parse_uci(long[2] + long[4] + long[5].lower())
            if long[1] and str(board.piece_at(move.from_square)).upper() != long[1]:
                raise chess.IllegalMoveError(text)
        else:
            move = board.parse_san(text.removeprefix("P"))
    except chess.AmbiguousMoveError:
        raise ValueError("ambiguous: more than one piece can go there") from None
    except chess.IllegalMoveError:
        raise ValueError("illegal") from None
    except ValueError:
        raise ValueError("not a move in English notation (K, Q, R, B, N)") from None
    if not move:
        raise ValueError("a null move, which is illegal")
    if "x" in text and not board.is_capture(move):
        raise ValueError("illegal: there is nothing to capture")
    return move


def _in_standard_spelling(token: str) -> str:
    text = token.rstrip("+#!?-=/:").removesuffix("ep").replace(":", "x")
    text = re.sub(r"(?<=[18])[=/(]?([QRBNqrbn])\)?$", lambda m: "=" + m[1].upper(), text)
    if re.fullmatch(r"[0Oo](-?[0Oo]){1,2}", text):
        return "-".join("O" * len(text.replace("-", "")))
    if re.fullmatch(r"([A-H][1-8]){2}(=[QRBN])?", text):
        return text.lower()
    return text


def moves_named(board: chess.Board, text: str) -> set[chess.Move | None]:
    """Each different move that `text` names in this position, and `None` for any illegal one."""
    found: set[chess.Move | None] = set()
    text = plain(text).translate(_SYMBOLS).replace("_", " ")
    text = _APART.sub(lambda apart: apart[1] or _PIECES[apart[2].lower()], text)
    for match in _TOKEN.finditer(text):
        if _is_move(match):
            try:
                found.add(read_move(board, match["word"]))
            except ValueError:
                found.add(None)
    return found


def split_games(pgn: str) -> Iterator[tuple[int, str]]:
    """Each game of a PGN file, with the line on which it starts."""
    without_comments = _COMMENT.sub(lambda comment: " " * len(comment[0]), pgn)
    starts = [match.start() for match in _GAME_START.finditer(without_comments)]
    line = 1
    for start, end in pairwise([0, *starts, len(pgn)]):
        if game := pgn[start:end].strip():
            yield line, game
        line += pgn.count("\n", start, end)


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
