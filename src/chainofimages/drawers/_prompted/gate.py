"""The paper's selection step: ask a model, in one word, what picture would help."""

import re

from chainofimages import Canvas, Conversation, VLMLike
from chainofimages._core.messages import attachment_parts
from chainofimages._core.replies.answers import final_answer
from chainofimages._tables.description import in_words

WOULD_A_PICTURE_HELP = (
    "Would a picture help to answer the last question? Reply with yes or no.\n\n"
    "Question: After 1. f3 e5 2. g4, which move gives checkmate?\nReply: yes\n\n"
    "Question: Where does a circle of radius 2 meet a line through its centre?\nReply: yes\n\n"
    "Question: What is 17 + 25?\nReply: no"
)
WHICH_KIND = (
    "Which picture suits this question: a diagram, with exact shapes and positions, or a "
    "scene, like a photograph? Reply with diagram or scene."
)
_VERDICT = re.compile(r"\W*(yes|no|diagram|scene)\b", re.IGNORECASE)
UNCLEAR = "The gate's reply was unclear, so a diagram is drawn."


def ask_one_word(vlm: VLMLike, prompt: str, canvas: Canvas) -> str | None:
    """The model's yes, no, diagram or scene. `None` if its reply is unclear."""
    question = canvas.prompt or (in_words(canvas.new_data, whole=False) + canvas.question)
    attachments = attachment_parts(canvas.images, canvas.earlier.images)
    reply = Conversation(vlm, canvas).say(prompt, *attachments, f"Question: {question}\nReply:")
    match = _VERDICT.match((final_answer(reply) or "").removeprefix("Reply:"))
    return match[1].lower() if match else None
