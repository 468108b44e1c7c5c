"""A model's answer: all of it, less its thoughts and whatever is only wrapped round it."""

import re

_THOUGHTS = {f"<{tag}>": f"</{tag}>" for tag in ("think", "thinking", "thought")}
_THOUGHTS |= {"[think]": "[/think]", "◁think▷": "◁/think▷", "<|channel>thought": "<channel|>"}
_THOUGHT_MARK = re.compile("|".join(map(re.escape, (*_THOUGHTS, *_THOUGHTS.values()))), re.I)

_LABEL = re.compile(r"(?im)\banswer[*_ ]{0,9}+[:：]|^[#*_ ]{0,9}+(?:final )?answer[*_ ]{0,9}+\r?$")
_LOOSE_LABEL = re.compile(
    r"(?i)\banswer[*_ ]{0,9}+(?:=|is\b[* ]{0,9}+:?"
    r"(?! ?(?:based|because|not|derived|found|obtained|given)\b))"
)
_FENCE = re.compile(r"(?ms)^[ \t]*+```[^\n`]*+\n.*?(?:^[ \t]*+```|\Z)")
_GROUP = r"(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})*+"
_BOX = re.compile(
    rf"\\boxed\s*+\{{({_GROUP})\}}|<answer>((?:(?!</?answer>).)*+)</answer>"
    r"|<\|begin_of_box\|>((?:(?!<\|).)*+)<\|end_of_box\|>",
    re.IGNORECASE | re.DOTALL,
)
_WRAPPED = re.compile(
    r"```[^\n`]*+\n(?P<code>(?:(?!```).)*+)```|`++(?P<inline>[^`]++)`+|\*{1,3}(?![\s./])([^*]++)\*{1,3}"
    r"|\\(?:text|textbf|mathrm|mathbf)\{([^{}]*+)\}|\\\(((?:(?!\\\)).)*+)\\\)"
    r"|\\\[((?:(?!\\\]).)*+)\\\]|\$++([^$]++)\$+",
    re.DOTALL,
)
_BOLD = re.compile(r"(?<![\w)*/`])\*\*([\w$\\(\"-][^*\n]*+)(?<=\S)\*\*(?![\w(*/])")
RETRACTION = re.compile(
    r"(?i)^\(?(?:or|and|but|wait|no)\b|\b(?:alternatively|actually|maybe|perhaps|could also)\b"
)
# A number and then prose, unless that is a numbered list.
_EXPLAINED = re.compile(
    r"(?s)(?!1\..*\s2\. )(-?\d++(?:\.\d++)?)(?:\.\s++|[ \t]*+\n\s*+)(?=[A-Z][a-z']*+,?(?: \S++){2})"
)
_AFTERWORD = re.compile(
    r"(?i)\n[\s*_#]{0,9}+(?:(?:explanation|reasoning|rationale|justification)[*_ ]{0,9}+[:\n]"
    r"|(?:I )?hope (?:this|that|it) helps|let me know if|feel free to ask)"
)
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!Mrs)[.!][*_]*+ (?=[A-Z][a-z']*+[ ,])")
_FULL_STOP = re.compile(r"(?<!\b[A-Za-z]\.[A-Za-z])(?<![. ])\.$")  # not the one in "p.m."


def split_thoughts(reply: str) -> tuple[str, str]:
    """What the model thought, and what it said."""
    thoughts, said, position, closer = "", "", 0, None
    for mark in _THOUGHT_MARK.finditer(reply):
        name, before = mark[0].lower(), reply[position : mark.start()]
        if closer is None and reply[mark.start() - 1 : mark.start()] == "`":
            continue  # only a mention
        if closer is None and name in _THOUGHTS:
            said, position, closer = said + before, mark.start(), _THOUGHTS[name]
        elif name == closer:
            thoughts, position, closer = thoughts + before + mark[0], mark.end(), None
        elif closer is None and not thoughts:  # A chat template wrote the opening tag.
            thoughts, position = before + mark[0], mark.end()
    if closer and not said.rpartition("\n")[2].strip():  # The reply ended in mid-thought.
        return thoughts + reply[position:], said.strip()
    return thoughts, (said + reply[position:]).strip()


def label_in(said: str) -> re.Match[str] | None:
    """The last "Answer:", which in code counts only as the first thing in its fence."""
    fences = _FENCE.sub(
        lambda m: m[0] if _LABEL.match(m[0].partition("\n")[2]) else " " * len(m[0]), said
    )
    return [None, *(list(_LABEL.finditer(fences)) or _LOOSE_LABEL.finditer(fences))][-1]


def is_marked(said: str) -> bool:
    """Whether the reply says outright which part of it is the answer."""
    label = label_in(said)
    return bool(
        (label and label.re is _LABEL and said[label.end() :].strip("* \n")) or _BOX.search(said)
    )


def final_answer(reply: str) -> str | None:
    """The answer that `reply` marks last, the whole reply if it marks none, or `None` if empty."""
    said = split_thoughts(reply)[1]
    if said.startswith(("{", "[")) and said.endswith(("}", "]")):  # JSON, whatever its strings say
        return said
    label = label_in(said)
    rest = _after(label, said) if label else said
    if (boxes := list(_BOX.finditer(rest))) and not _WRAPPED.fullmatch(
        rest, endpos=len(rest) * rest.startswith("`")
    ):
        # Without a label, boxes on earlier lines hold steps on the way.
        start = 0 if label else rest.rfind("\n", 0, boxes[-1].start()) + 1
        found = {_inside(box) for box in boxes if box.start() >= start}
        return _bare(found.pop() if len(found) == 1 else _BOX.sub(_inside, rest[start:])) or said
    if not label:
        return _unwrapped(said)[0] or None
    if label.re is _LOOSE_LABEL and not re.match(r"[* ]*+[\n{\[`]", said[label.end() :]):
        rest = first_sentence(rest)
    answer = _bare(_AFTERWORD.split(rest, 1)[0])
    if (number := _EXPLAINED.match(answer)) and not RETRACTION.search(answer[number.end() :]):
        return number[1]
    return answer or said


def first_sentence(text: str) -> str:
    return _SENTENCE_END.split(text.strip().partition("\n")[0], 1)[0]


def _after(label: re.Match[str], said: str) -> str:
    """What follows a label, less the rest of any emphasis or fence that the label stands in."""
    line, rest = said[said.rfind("\n", 0, label.start()) + 1 : label.end()], said[label.end() :]
    for mark in ("**", "__"):
        if line.count(mark) % 2:
            opens = rest.startswith(mark)
            rest = (
                rest.removeprefix(mark)
                if opens
                else re.sub(rf"{re.escape(mark)}(?!\w)", "", rest, count=1)
            )
    rest = (
        rest.rpartition("```")[0]
        if said.count("```", 0, label.start()) % 2 and "```" in rest
        else rest
    )
    # A block on lines of its own keeps its first line's indentation.
    block = re.sub(r"\A\s*\n", "", rest).rstrip()
    return block if "\n" in block and block != rest.rstrip() else block.strip()


def _inside(match: re.Match[str]) -> str:
    return next(group for group in match.groups() if group is not None)


def _unwrapped(answer: str) -> tuple[str, bool]:
    """Also says whether it is code or data, in which every character counts."""
    for _ in range(4):
        if not (match := _WRAPPED.fullmatch(answer.strip())):
            break
        if match.lastgroup:
            return _inside(match).strip("\r\n"), True
        answer = _inside(match).strip()
    return answer.rstrip(), answer.lstrip().startswith(("{", "[")) or "```" in answer


def _bare(answer: str) -> str:
    answer, exact = _unwrapped(answer if "\n" in answer.strip() else answer.strip())
    if exact:
        return answer
    answer = _BOLD.sub(r"\1", answer)
    if "\n" in answer or _SENTENCE_END.search(answer):
        return answer
    return _unwrapped(_FULL_STOP.sub("", answer))[0]
