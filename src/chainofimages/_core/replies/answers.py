"""A model's answer: all of it, less its thoughts and whatever is only wrapped round it."""

import re

from chainofimages._core.text import as_one_fence, blanked, fences_in

_MOST_WRAPPERS = 4  # as in **$\\text{red}$**
THOUGHTS = {f"<{tag}>": f"</{tag}>" for tag in ("think", "thinking", "thought", "reasoning")}
THOUGHTS |= {"[think]": "[/think]", "◁think▷": "◁/think▷", "<|channel>thought": "<channel|>"}
THOUGHTS |= {"<seed:think>": "</seed:think>", "<|channel|>analysis": "<|channel|>final<|message|>"}
_END_OF_TURN = re.compile(r"<\|(?:return|end)\|>\s*+\Z")
_THOUGHT_MARK = re.compile("|".join(map(re.escape, (*THOUGHTS, *THOUGHTS.values()))), re.I)

_LABEL = re.compile(
    r"(?im)(?<!your )\banswer[*_ ]{0,9}+[:：]|^[#*_ ]{0,9}+(?:final )?answer[*_ ]{0,9}+\r?$"
)
_LOOSE_LABEL = re.compile(
    r"(?i)(?<!your )\banswer[*_ ]{0,9}+(?:=|is\b[* ]{0,9}+:?"
    r"(?! ?(?:based|because|not|derived|found|obtained|given)\b))"
)
_FINAL = re.compile(r"(?i)final[*_ ]*+answer[*_ :：\r]*+\Z")
_QUOTED = re.compile(
    r"""(?<!\w) "[^"\n]{1,300}+" | [“„][^“”\n]{1,300}+[”“] | «[^«»\n]{1,300}+»
    | (?<!\w) ['‘][^'‘’\n]{1,300}+['’] (?!\w)
    | (?<!`) `[^`\n]{1,300}+` (?!`)""",
    re.VERBOSE,
)
_NEARBY = 20  # characters
_END_OF_LINE = re.compile(r"[ .*_\r]{0,20}+(?:\n|\Z)")
_GROUP = r"(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})*+"
_BOX = re.compile(
    rf"\\boxed\s*+\{{({_GROUP})\}}|<answer>((?:(?!</?answer>).)*+)</answer>"
    r"|<\|begin_of_box\|>((?:(?!<\|).)*+)<\|end_of_box\|>",
    re.IGNORECASE | re.DOTALL,
)
_WRAPPED = re.compile(
    r"`++(?P<inline>[^`]++)`+|\*{1,3}(?![\s./])([^*]++)\*{1,3}"
    r"|\\(?:text|textbf|mathrm|mathbf)\{([^{}]*+)\}|\\\(((?:(?!\\\)).)*+)\\\)"
    r"|\\\[((?:(?!\\\]).)*+)\\\]|\$++([^$]++)\$+",
    re.DOTALL,
)
_BOLD = re.compile(r"(?<![\w)*/`])\*\*([\w$\\(\"-][^*\n]*+)(?<=\S)\*\*(?![\w(*/])")
RETRACTION = re.compile(
    r"(?i)^\(?(?:or|and|but|wait|no)\b|\b(?:alternatively|actually|maybe|perhaps|could also)\b"
)
_NUMBER = re.compile(r"-?\d++(?:\.\d++)?")
# A number and then prose, unless that is a numbered list.
_EXPLAINED = re.compile(
    r"(?s)(?!1\..*\s2\. )(-?\d++(?:\.\d++)?)(?:\.\s++|[ \t]*+\n\s*+)(?=[A-Z][a-z']*+,?(?: \S++){2})"
)
_EXPLANATION = re.compile(
    r"(?i)\n[\s*_#]{0,9}+(?:explanation|reasoning|rationale|justification)[*_ ]{0,9}+[:\n]"
    r"|\n\s*+(?:(?:I )?hope (?:this|that|it) helps|let me know if|feel free to ask)[^\n]*+\Z"
)
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!Mrs)[.!][*_]*+ (?=[A-Z][a-z']*+[ ,])")
_FULL_STOP = re.compile(r"(?<!\b[A-Za-z]\.[A-Za-z])(?<![. ])\.$")  # not the one in "p.m."


def marks_thoughts(token: str) -> bool:
    """Whether this special token is a tag round thoughts, or a part of one."""
    return any(token.lower() in mark for mark in (*THOUGHTS, *THOUGHTS.values()))


def split_thoughts(reply: str) -> tuple[str, str]:
    """What the model thought, and what it said."""
    thoughts: list[str] = []
    said: list[str] = []
    position, closer = 0, None  # `closer` is the tag that will end the thought that is open
    for mark in _THOUGHT_MARK.finditer(reply):
        name = mark[0].lower()
        is_mention = closer is None and reply.endswith("`", 0, mark.start())
        # Without an opening tag, a chat template has written it.
        closes = name == closer or (closer is None and not thoughts)
        if is_mention:
            continue
        if closer is None and name in THOUGHTS:
            said.append(reply[position : mark.start()])
            position = mark.start()
            closer = THOUGHTS[name]
        elif closes:
            thoughts.append(reply[position : mark.end()])
            position = mark.end()
            closer = None
    ends_in_thought = closer and not "".join(said).rpartition("\n")[2].strip()
    (thoughts if ends_in_thought else said).append(reply[position:])
    return "".join(thoughts), _END_OF_TURN.sub("", "".join(said)).strip()


def label_in(said: str) -> re.Match[str] | None:
    """The last "Answer:"."""
    labels = _labels_in(said)
    return labels[-1] if labels else None


def _labels_in(said: str) -> list[re.Match[str]]:
    """In code, one counts only as the first thing in its fence."""
    prose = blanked(said, [fence for fence in fences_in(said) if not _LABEL.match(fence.body)])
    prose = _QUOTED.sub(_unless_it_stands_alone, prose)
    return list(_LABEL.finditer(prose)) or list(_LOOSE_LABEL.finditer(prose))


def _unless_it_stands_alone(quoted: re.Match[str]) -> str:
    """A label that is quoted within a sentence is only a mention, and is blanked."""
    before = quoted.string[max(quoted.start() - _NEARBY, 0) : quoted.start()].rstrip(" *_")
    starts_a_sentence = not before or before[-1] in "\n.!?:"
    ends_its_line = _END_OF_LINE.match(quoted.string, quoted.end())
    return quoted[0] if starts_a_sentence and ends_its_line else " " * len(quoted[0])


def is_marked(said: str) -> bool:
    """Whether the reply says outright which part of it is the answer."""
    label = label_in(said)
    if label and label.re is _LABEL and said[label.end() :].strip("* \n"):
        return True
    return bool(_BOX.search(said))


def final_answer(reply: str) -> str | None:
    """The one answer that `reply` marks. In doubt it is all that was said, and `None` if empty."""
    said = split_thoughts(reply)[1]
    if said.startswith(("{", "[")) and said.endswith(("}", "]")):  # JSON, whatever its strings say
        return said
    labels = _labels_in(said)
    if _has_several_answers(said, labels):
        return said
    label = labels[-1] if labels else None
    rest = _after(label, said) if label else said
    if _BOX.search(rest) and not _is_code(rest):
        return _boxed(rest, is_labelled=bool(label)) or said
    if not label:
        return _unwrapped(said)[0] or None
    starts_a_block = re.match(r"[* ]*+[\n{\[`]", said[label.end() :])
    if label.re is _LOOSE_LABEL and not starts_a_block and first_sentence(rest) != rest.strip():
        return said
    answer = _bare(_EXPLANATION.split(rest, 1)[0])
    if number := _EXPLAINED.match(answer):
        prose = answer[number.end() :]
        if set(_NUMBER.findall(prose)) <= {number[1]} and not RETRACTION.search(prose):
            return number[1]
    return answer or said


def _has_several_answers(said: str, labels: list[re.Match[str]]) -> bool:
    """As a question in parts has. One that alone is called final takes the others' place."""
    finals = [x for x in labels if _FINAL.search(said, max(x.start() - _NEARBY, 0), x.end())]
    if len(labels) < 2 or finals == labels[-1:]:
        return False
    ends = [label.start() for label in labels[1:]] + [len(said)]
    lines = {
        _bare(said[label.end() : end].strip("* \n").partition("\n")[0])
        for label, end in zip(labels, ends, strict=True)
    }
    return sum(bool(line) and "?" not in line for line in lines) > 1


def _is_code(text: str) -> bool:
    return text.startswith("`") and bool(as_one_fence(text) or _WRAPPED.fullmatch(text))


def _boxed(text: str, *, is_labelled: bool) -> str:
    """What the boxes hold. Different ones on several lines may be parts, or steps on the way."""
    boxes = list(_BOX.finditer(text))
    contents = set(map(_inside, boxes))
    if len(contents) == 1:
        return _bare(contents.pop())
    start = 0 if is_labelled else text.rfind("\n", 0, boxes[-1].start()) + 1
    return _bare(_BOX.sub(_inside, text[start:])) if start <= boxes[0].start() else ""


def first_sentence(text: str) -> str:
    return _SENTENCE_END.split(text.strip().partition("\n")[0], 1)[0]


def _after(label: re.Match[str], said: str) -> str:
    """What follows a label, less the rest of any emphasis or fence that the label stands in."""
    line = said[said.rfind("\n", 0, label.start()) + 1 : label.end()]
    rest = said[label.end() :]
    for mark in ("**", "__"):
        is_open = line.count(mark) % 2 == 1
        if is_open and rest.startswith(mark):
            rest = rest.removeprefix(mark)
        elif is_open:
            rest = re.sub(rf"{re.escape(mark)}(?!\w)", "", rest, count=1)
    for fence in fences_in(said):
        if fence.is_closed and fence.start < label.start() < fence.end:
            rest = rest[: len(rest) - (len(said) - fence.end)].rstrip("`")
    # A block on lines of its own keeps its first line's indentation.
    block = re.sub(r"\A\s*\n", "", rest).rstrip()
    return block if "\n" in block and block != rest.rstrip() else block.strip()


def _inside(match: re.Match[str]) -> str:
    return next(group for group in match.groups() if group is not None)


def _unwrapped(answer: str) -> tuple[str, bool]:
    """Also says whether it is code or data, in which every character counts."""
    for _ in range(_MOST_WRAPPERS):
        if fence := as_one_fence(answer):
            return fence.body.strip("\r\n"), True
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
