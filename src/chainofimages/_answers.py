"""Find the final answer in a model's reply."""

import re

_LABEL = re.compile(
    r"(?:^|(?<=[.!?)] ))[ \t>#*_-]*+(?:(?:so|thus|therefore),? )?(?:(?:the|my) )?"
    r"(?:(?:final|correct) )?answer[*_ ]*+(?:is\b[*_ ]*+:?|[:：])",
    re.IGNORECASE | re.MULTILINE,
)
_LOOSE_LABEL = re.compile(r"\banswer[*_ ]*+(?:is\b[*_ ]*+:?|[:：])", re.IGNORECASE)
_BOXED = re.compile(r"\\boxed\s*+\{((?:[^{}]|\{[^{}]*+\})*+)\}")
_TAGGED = re.compile(r"<answer>([^<]*+)</answer>", re.IGNORECASE)
_WRAPPED = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*+)\}|\\\((.*)\\\)|\$+([^$]++)\$+")


def final_answer(reply: str) -> str | None:
    """The answer that `reply` marks last, the whole reply if it marks none, or `None` if empty."""
    reply = reply.rpartition("</think>")[2].strip()
    marked = [(m.start(), m[1]) for pattern in (_BOXED, _TAGGED) for m in pattern.finditer(reply)]
    if labels := list(_LABEL.finditer(reply)) or list(_LOOSE_LABEL.finditer(reply)):
        line = reply[labels[-1].end() :].lstrip("*_ \t\r\n").partition("\n")[0]
        marked.append((labels[-1].start(), line))
    return (_bare(max(marked)[1]) if marked else "") or reply or None


def _bare(answer: str) -> str:
    answer = answer.replace("**", "").strip("*_` \t\r").removesuffix(".").strip("*_` \t")
    for _ in range(3):
        if match := _WRAPPED.fullmatch(answer):
            answer = next(group for group in match.groups() if group is not None).strip()
    return answer
