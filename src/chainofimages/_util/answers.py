"""Find the final answer in a model's reply."""

import re

# From the surest mark to the loosest: "Answer:", a heading, and "the answer is".
_LABELS = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        r"\banswer[*_ ]*+[:：=]|^[#*_ ]*+(?:final )?answer[*_ ]*+\r?$",
        r"\banswer[*_ ]*+is\b[*_ ]*+:?(?! ?(?:based|because|not|derived|found|obtained|given)\b)",
    )
]
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_BOXED = re.compile(rf"\\boxed\s*+({_GROUP})|<answer>([^<]*+)</answer>", re.IGNORECASE)
_OPENERS = re.compile(r"(?:[*_\s]|\\\[|\$\$|```(?:[a-z]++\n)?)*+")
_ITEMS = re.compile(r"(?:[-•] [^\n]*+\n?)++")
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!Mrs)[.!][*_]*+ (?=[A-Z][a-z']*+[ ,])")
_FULL_STOP = re.compile(r"(?<!\b[A-Za-z]\.[A-Za-z])\.$")  # not the one in "p.m."
_WRAPPED = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*+)\}|\\\((.*)\\\)|\$++([^$]++)\$+")


def final_answer(reply: str) -> str | None:
    """The answer that `reply` marks last, the whole reply if it marks none, or `None` if empty."""
    reply = reply.rpartition("</think>")[2].strip()
    labels = next(filter(None, (list(pattern.finditer(reply)) for pattern in _LABELS)), [])
    rest = reply[labels[-1].end() :] if labels else reply
    if boxes := list(_BOXED.finditer(rest)):
        # Boxes that share the last line are all candidates, and all stay in the answer.
        line = rest.rfind("\n", 0, boxes[-1].start())
        found = [_bare(box[1][1:-1] if box[1] else box[2]) for box in boxes if box.start() > line]
        return " or ".join(dict.fromkeys(found)) or reply
    if not labels:
        return reply or None
    rest = _OPENERS.sub("", rest, 1)
    if items := _ITEMS.match(rest):
        return " or ".join(_bare(item[2:]) for item in items[0].splitlines()) or reply
    return _bare(_SENTENCE_END.split(rest.partition("\n")[0], 1)[0]) or reply


def _bare(answer: str) -> str:
    answer = _FULL_STOP.sub("", answer.replace("**", "").strip("*_` \t\r\n")).strip("*_` \t")
    answer = answer.removesuffix("\\]").removesuffix("$$").strip()
    for _ in range(3):
        if match := _WRAPPED.fullmatch(answer):
            answer = next(group for group in match.groups() if group is not None).strip()
    return answer
