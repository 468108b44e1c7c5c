"""A tutoring service with one page, which streams words and pictures and holds a conversation.

pip install fastapi uvicorn
TUTOR_MODEL=gpt-6.3-astra uvicorn --app-dir examples/tutor --factory app:from_environment
"""

import json
import logging
import os
from collections import OrderedDict
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import BaseModel

from chainofimages import Chain, ChainOfImages, ChainOfImagesError, Message, Step, Text
from chainofimages.vlms import OpenAIChat, convert_messages

MOST_CONVERSATIONS = 100  # A real service would keep `Chain.save`'s files in its own store.


class Asked(BaseModel):
    conversation: str
    question: str


def remember(conversations, name, chain):
    conversations[name] = chain
    conversations.move_to_end(name)
    if len(conversations) > MOST_CONVERSATIONS:
        conversations.popitem(last=False)


def create_app(vlm):
    tutor = ChainOfImages(vlm=vlm, chat=True, instructions="Give hints, and never the answer.")
    conversations = OrderedDict()
    app = FastAPI()

    async def lines(asked):
        history = conversations.get(asked.conversation, ())
        try:
            async for event in tutor.astream(asked.question, history=history, text=True):
                match event:
                    case Text():
                        yield {"text": event.text}
                    case Step() if not event.faults:
                        (turn,) = convert_messages([Message("user", [event.image])])
                        yield {"picture": turn["content"][0]["image_url"]["url"]}
                    case Chain():
                        remember(conversations, asked.conversation, event)
                        if event.answer is None:
                            yield {"text": "My drawing went wrong. Please ask again."}
        except ChainOfImagesError as error:
            logging.getLogger("tutor").error("%s", error)
            yield {"text": "\nSomething went wrong. Please ask again."}

    @app.get("/")
    def page():
        return FileResponse(Path(__file__).with_name("page.html"))

    @app.post("/ask")
    def ask(asked: Asked):
        body = (json.dumps(line) + "\n" async for line in lines(asked))
        return StreamingResponse(body, media_type="application/x-ndjson")

    return app


def from_environment():
    """The key comes from OPENAI_API_KEY, and another server's address from OPENAI_BASE_URL."""
    return create_app(OpenAIChat(os.environ["TUTOR_MODEL"]))
