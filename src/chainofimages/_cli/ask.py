"""Answer one question."""

import argparse
import io
import json
import sys
from functools import partial
from pathlib import Path

from chainofimages import Chain, ChainOfImagesError
from chainofimages._cli import system
from chainofimages._core.text import one_line, printable
from chainofimages._runtime.user_files import decoded, read_text
from chainofimages._tables.sheet import WORKBOOK_SUFFIXES


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("question", nargs="?", default="-", help="read from standard input if left out")
    add_files = partial(add, metavar="FILE", action="append", default=[])
    add_files("--image", help="a picture or a PDF that comes with it")
    add_files("--data", type=Path, help="a table in CSV, xlsx or Parquet")
    add("--encoding", help="of the CSV files and of standard input, such as cp1252")
    add("--json", action="store_true", help="print the whole chain as JSON")
    add("--html", metavar="FILE", help="write the chain as a page")
    add("--save", metavar="FILE", help="write the chain for Chain.load")
    system.configure(parser)


def run(options: argparse.Namespace) -> None:
    question = options.question
    if question == "-":
        question = decoded(sys.stdin.buffer.read(), "standard input", options.encoding)
    data = {path.stem: _table(path, options.encoding) for path in options.data}
    if len(data) < len(options.data):
        raise ValueError("Tables are named after their files, so each --data needs another name.")
    chosen = system.names_a_drawer(options)
    if data and not chosen:
        options.draw_data = True
    try:
        chain = system.build(options).run(question, images=options.image, data=data)
    except ChainOfImagesError as error:
        if error.partial and error.partial.steps:
            _write(error.partial, options)
        elif not (chosen or options.vlm or options.draw_data):
            raise ChainOfImagesError(
                f"{error} No bundled model fits another question, except --model chess. To have "
                "a VLM draw and answer, name one, as in --vlm openai:MODEL or "
                "--vlm transformers:MODEL."
            ) from error
        raise
    for warning in chain.warnings:
        print(f"warning: {one_line(warning)}", file=sys.stderr)
    answer = "no answer" if chain.answer is None else printable(chain.answer)
    if (options.draw_data or options.search) and not options.vlm:
        answer = f"Pictures drawn: {len(chain.steps)}. To have a model answer, name a --vlm."
    print(json.dumps(chain.to_dict()) if options.json else answer)
    _write(chain, options)


def _table(path: Path, encoding: str | None) -> Path | io.StringIO:
    if encoding is None or path.suffix.lower() in (".parquet", *WORKBOOK_SUFFIXES):
        return path
    return io.StringIO(read_text(path, encoding))


def _write(chain: Chain, options: argparse.Namespace) -> None:
    if options.html:
        chain.to_html(options.html)
    if options.save:
        chain.save(options.save)
