import random
import re
from dataclasses import replace
from itertools import islice

import chess
import pytest

from chainofimages import ChainOfImages, ChainOfImagesError
from chainofimages._cli import main
from chainofimages._tasks.chess.board import board_svg
from chainofimages._tasks.chess.drawer import MateDrawer
from chainofimages._tasks.chess.notation import moves_named, parse, split_games
from chainofimages._tasks.chess.training import positions
from chainofimages.rasterizers import Resvg
from chainofimages.testing import BlankRasterizer, check_drawer

FOOL = "1. f3 e5 2. g4"
CASTLED = "rnbqkb1r/ppp2ppp/4pn2/3p4/8/5NP1/PPPPPPBP/RNBQ1RK1 b"


@pytest.fixture(scope="module")
def system():
    return ChainOfImages.from_pretrained("chess")


@pytest.mark.parametrize(
    "text",
    [
        "1. Nf3 d5 2. g3 Nf6 3. Bg2 e6 4. O-O",
        "Here's a game I played in 2019: 1.Nf3 d5 2.g3 Nf6 3.Bg2 e6 4.0–0. Is there a mate in 1?",
        "Nf3, d5, g3, Nf6, Bg2, e6, o-o",
        "1. Nf3 d5; 2. g3 Nf6; 3. Bg2 e6; 4. OO",
        "1) ♘f3 ♟d5 2) g3 ♞f6\r\n\r\n3) ♗\ufe0eg2 3… e6 4) O—O",
        '[Event "e4 (open)"]\n\n1. Nf3!? {or e4} 1... d5 (1... c5 (1... e6) 2. e4) 2. g3 $1 Nf6 ; not c5\n3. Bg2 e6 4. O-O ½–½',
        "Q1: find the mate (1. Nf3 d5 2. g3 Nf6 3. Bg2 e6 4. O - O)",
        f"https://lichess.org/analysis/ {CASTLED.replace(' ', '_')}_kq_-_1_4",
        "g1f3 d7d5 g2g3 g8f6 f1g2 e7e6 e1g1",
        "1. Ng1-f3 d7–d5 2. g2-g3 Ng8-f6 3. Bf1-g2 e7-e6 4. O-O",
        "| 1 | Nf3 | d5 |\n| 2 | g3 | Nf6 |\n| 3 | Bg2 | e6 |\n| 4 | **O-O** |",
        f"Black to play: {CASTLED} kq - 1 4",
        f"Black to move in `{CASTLED[:-2]}`.",
        '[FEN "rnbqkb1r/ppp2ppp/4pn2/3p4/8/5NP1/PPPPPPBP/RNBQK2R w KQkq - 0 4"]\n\n1. O-O *',
    ],
)
def test_a_game_however_it_is_pasted(text):
    assert parse(text).fen().startswith(CASTLED)


@pytest.mark.parametrize("move", ["axb8=N", "axb8N", "a7b8n", "a×b8(N)", "a7xb8=♘", "a:b8/N"])
def test_promotions(move):
    assert parse(f"1r5k/P7/8/8/8/8/8/K7 w - - 0 1 {move}").piece_at(chess.B8).symbol() == "N"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1. d4 d5 2. Kd3", "'Kd3', move 2 for White, is illegal"),
        ("1. d4 Cf6", "'Cf6', move 1 for Black"),
        ("1. d4 Кf6", "Кf6"),
        ("1. d4 d5 2. nf3", "nf3"),
        ("1. d4 d9", "d9"),
        ("1. d4 d5 2. Nxf3", "nothing to capture"),
        ("1. d4 d5 2. Bg1-f3", "illegal"),
        ("1. d4 d5 2. Nf3 e6 3. Nd2", "'Nd2', move 3 for White, is ambiguous"),
        ("1. d4 -- 2. e4", "null move"),
        ("1. d4 d5 3. e4", "numbered 3"),
        ("1. d4 d5 2. castles e6", "castles"),
        ("1. d4 d5 2. Nf", "Nf"),
        ("1. e4 d5 2. exd", "exd"),
        ("1. e4 d5 2. castles", "castles"),
        ("1. e4 d5; or else exd5", "comment or more moves"),
        ("1. e4 knight to f6", "stands apart"),
        ("1. ♘ f3", "stands apart"),
        ("1. d4 d5 1-0 1. e4 e5", "one game"),
        ("1. d4 (1. e4 d5", "never closed"),
        ("1. d4 {good d5", "partner"),
        ("White to move: 1. d4", "black's move"),
        (CASTLED[:-2], "whose move"),
        ("8/8/8/8/8/8/8/K7 w", "king"),
        ("8/8/8/8/8/k7/K7 w", "FEN"),
        ('[Variant "Atomic"] 1. e4', "Atomic"),
        ("Mate, please.", "no chess moves"),
    ],
)
def test_a_bad_move_is_named(text, message):
    with pytest.raises(ChainOfImagesError, match=message):
        parse(text)


def test_a_lone_piece_letter_is_not_always_the_start_of_a_move():
    assert parse("7k/P7/8/8/8/1p6/8/7K w - - 0 1 a8=N b2").piece_at(chess.B2).symbol() == "p"
    assert parse("4k3/8/8/3Pp3/8/8/8/4K2R w K e6 0 2").ep_square == chess.E6


def test_random_games_and_their_positions_read_back():
    for seed in range(40):
        for board in positions.random_game(random.Random(seed), 300):
            assert board.ply() % 10 or parse(board.fen()).epd() == board.epd()
        san = chess.Board().variation_san(board.move_stack)
        for text in (san, re.sub(r"\d+\. ", "", san), " ".join(map(str, board.move_stack))):
            assert parse(text).move_stack == board.move_stack


def test_a_pgn_file_splits_into_games():
    pgn = '[A "1"]\n[B "2"]\n\n1. e4 {see\n1. d4} e5 *\n\n[A "3"]\n1. d4\n\n1. c4'
    assert [(line, len(parse(game).move_stack)) for line, game in split_games(pgn)] == [
        (1, 2),
        (7, 1),
        (10, 1),
    ]


def test_the_labels_agree_with_playing_every_move():
    rng, found = random.Random(0), 0
    for board in map(positions.white_to_move, islice(positions.random_game(rng), 40, None)):
        staged = positions.staged(rng, board)
        for case in [board, *(positions.tightened(rng, *staged) if staged else ())]:
            expected = []
            for move in list(case.legal_moves):
                case.push(move)
                expected += [move] * case.is_checkmate()
                case.pop()
            assert positions.mates(case) == expected
            found += bool(expected)
    assert found > 5


@pytest.mark.parametrize("size", [224, 333, 896])
def test_both_rasterizers_work_at_any_size(system, rasterizer, size):
    system = replace(system, rasterizer=rasterizer, size=size)
    chains = system.run_many([FOOL, "1. e4 e5 2. Qh5 Nc6 3. Bc4 Nf6"])
    assert [(chain.answer, chain.warnings) for chain in chains] == [("Qh4#", ()), ("Qxf7#", ())]


@pytest.mark.parametrize(
    ("fen", "mates"),
    [
        ("6k1/2P2ppp/8/8/8/8/5PPP/6K1 w", {"c8=Q#"}),
        ("6nb/5Ppk/6pp/8/8/8/5PPP/6K1 w", {"f8=N#"}),
        ("6k1/5ppp/8/8/8/8/2p2PPP/6K1 b", {"c1=Q#"}),
        ("R2N2k1/5ppp/8/8/8/8/5PPP/6K1 w", {"Nb7#", "Nc6#", "Ne6#"}),
        ("4rkr1/4p1p1/8/8/8/8/PP6/4K2R w K", {"O-O#", "Rf1#"}),
    ],
)
def test_rarer_mates(system, fen, mates):
    assert system.run(fen).answer in mates


def test_it_says_when_there_is_no_mate(system):
    chain = system.run("1. e4 e5")
    assert chain.answer is None and "no mate" in chain.warnings[0]


def test_the_reader_follows_the_picture_and_an_illegal_choice_is_withheld(system):
    class Other:
        def rasterize(self, svg, *, size):
            return Resvg().rasterize(board_svg(parse(FOOL)), size=size)

    chain = replace(system, rasterizer=Other()).run("1. e4 e5 2. Qh5 Nc6 3. Bc4 Nf6")
    assert chain.answer is None and "d8h4, which is illegal" in chain.warnings[0]
    assert replace(system, rasterizer=BlankRasterizer()).run(FOOL).answer is None
    check_drawer(system.drawer, FOOL)


def test_the_training_command_writes_weights_that_load(tmp_path):
    (tmp_path / "games.pgn").write_text("".join(f"{FOOL} Qh4# {{{n}}}\n\n" for n in range(200)))
    rows = [f"{n},6k1/p4ppp/8/8/8/8/8/3R2K1 b - - 0 1,a7a6 d1d8" for n in range(200)]
    (tmp_path / "mate_in_one_puzzles.csv").write_text("\n".join(["PuzzleId,FEN,Moves", *rows]))
    out = tmp_path / "reader.safetensors"
    assert (
        main(
            [
                "train",
                "chess-reader",
                "--out",
                str(out),
                "--data",
                str(tmp_path),
                "--minutes",
                "0.002",
            ]
        )
        == 0
    )
    assert len(ChainOfImages(drawer=MateDrawer(weights=out)).run(FOOL).steps) == 1


def test_an_answer_may_name_its_move_in_words():
    board = parse("1. e4 e5 2. Qh5 Nc6 3. Bc4 Nf6")
    assert moves_named(board, "queen takes f7") == {board.parse_san("Qxf7#")}


def test_a_bracket_in_a_comment_joins_no_games():
    assert len(list(split_games("1. e4 { oops :( } e5\n\n1. d4 d5\n"))) == 2


@pytest.mark.parametrize(
    ("position", "mate"),
    [
        ("5brn/6kp/7p/4Pp1P/8/8/B7/K4R2 w - f6 0 2", "exf6#"),
        ("r1bq1r2/pp2n3/4N2k/3pPppP/1b1n2Q1/2N5/PP3PP1/R1B1K2R w KQ g6 0 15", "hxg6#"),
    ],
    ids=["a direct check", "Gundersen against Faul in 1928"],
)
def test_a_mate_en_passant_is_found(system, position, mate):
    assert system.run(position).answer == mate


def test_training_stages_direct_discovered_and_double_checks_en_passant():
    rng = random.Random(0)
    kinds = set()
    for _ in range(5):
        for quiet in map(positions.white_to_move, positions.random_game(rng)):
            board, move = positions.staged(rng, quiet) or (None, None)
            if board and board.is_en_passant(move):
                board.push(move)
                kinds.add((move.to_square in board.checkers(), len(board.checkers())))
    assert {(True, 1), (False, 1), (True, 2)} <= kinds


def test_the_reader_sees_the_picture_that_it_was_trained_on(system):
    as_trained = Resvg().rasterize(board_svg(parse(FOOL)), size=448)
    assert system.run(FOOL).steps[0].image.tobytes() == as_trained.tobytes()
