"""A provider's error may quote the key, whatever its status."""

import pytest
from langchain_openai import ChatOpenAI
from servers import KEY, error

from chainofimages import Message, ServiceError
from chainofimages.integrations.langchain import LangChainChat


def test_an_error_keeps_its_words_and_loses_the_key(server):
    server.script = [error(403, "forbidden", f"The key {KEY} lacks this model.")]
    model = ChatOpenAI(model="m", base_url=f"{server.url}/v1", api_key=KEY, max_retries=0)
    with pytest.raises(ServiceError, match="lacks this model") as caught:
        LangChainChat(model).chat([Message("user", "hi")])
    assert KEY not in str(caught.value)
