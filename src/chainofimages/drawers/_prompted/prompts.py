"""What a prompted model is told. `Operation`s add the lines that teach their own requests."""

DRAW_FIRST = (
    "Before you answer, draw what the question describes as one SVG with a viewBox. You may "
    "add auxiliary lines. Stop after </svg>, and you will be shown the picture."
)
OFFER = (
    'If you can answer now, do so, and end your reply with "Answer: ...". If a picture would '
    "help, draw one SVG with a viewBox and stop, and you will be shown it."
)
LOOK = (
    'Look at the picture. If it settles the question, end your reply with "Answer: ...". '
    "Otherwise draw a complete new SVG, or ask for another picture."
)
REDRAW = "Fix this, and draw the complete SVG again."
ANSWER = 'Answer now, with no more drawing. End your reply with "Answer: ...".'
TRY_AGAIN = 'Try again, or end your reply with "Answer: ...".'

# What takes the place of each in a chat, where the application's instructions say what to reply.
IN_A_CHAT = {
    OFFER: (
        "When a picture would help, draw one SVG with a viewBox and stop. You and the user will "
        "both be shown it, and you can then go on. Otherwise just reply."
    ),
    LOOK: "This is your picture, which the user sees too. Go on with your reply, or draw again.",
    ANSWER: "Reply to the user now, with no more drawing.",
    TRY_AGAIN: "Try again, or reply to the user without it.",
}
