"""Tell a turn that only announces a next step from one that answers."""

import re

from chainofimages._core.replies.answers import is_marked, label_in, split_thoughts

_INTENT = re.compile(
    r"\b(?:I(?:'ll| will| shall| should| must| need| have to| want| would like|'d like"
    r"|(?: am|'m) (?:now )?(?:going|about))|let(?: me|'s| us)|we(?:'ll| should| need| will| must)"
    r"|(?:next|first|my next) step (?:is|will be)|^time to) ",
    re.IGNORECASE,
)
# What a model may mean to do before it answers. "I will say red" and "I'll go with B" do answer.
_WORK = re.compile(
    r"\b(?:(?:re)?draw|sketch|plot|zoom|crop|close[- ]?up|closer|enlarge|magnify|add (?:the|an?"
    r"|another)"
    r"|look|inspect|(?:re-?)?examine|(?:re|double)?-?check|verify|confirm|visuali[sz]e|render"
    r"|(?:re)?count|measure|calculate|compute|compare|analy[sz]e|think|(?:re)?consider|review|read"
    r"|trace|mark|label|edit|fix|adjust|update|try|start|begin|proceed|continue|see|find|search"
    r"|determine|identify|figure|work|before I)\b",
    re.IGNORECASE,
)
_WAITING = re.compile(
    r"(?:please )?(?:show me|zoom in|(?:can|could) (?:you|I) (?:zoom|see|show)"
    r"|(?:one|just a) (?:moment|second)|hold on"
    r"|(?:now )?(?:zooming in|drawing (?:it|the|an?)|checking|looking closer)\b[^,;]*$)",
    re.IGNORECASE,
)
_REACH = 50  # characters from the intent, within which the work is named
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+(?=\S)|\n+")
# A note may well say "We will start at noon", so the model is only asked, and its word then stands.
QUESTION = "If you have more to do, carry on. If that was your answer, please repeat it."


def ends_in_a_plan(reply: str) -> bool:
    sentences = _unmarked_sentences(reply)
    return bool(sentences) and _announces(sentences[-1])


def _unmarked_sentences(reply: str) -> list[str]:
    said = split_thoughts(reply)[1].replace("’", "'")
    if not said or is_marked(said) or label_in(said):
        return []
    return _SENTENCE_BREAK.split(said)


def _announces(sentence: str) -> bool:
    if re.search(r": *\S", sentence):  # as in "Let me check: yes, 4"
        return False
    if _WAITING.match(sentence):
        return True
    for intent in _INTENT.finditer(sentence):
        rest = sentence[intent.end() : intent.end() + _REACH]
        if not rest.startswith(("not ", "know")) and _WORK.search(rest):
            return True
    return False
