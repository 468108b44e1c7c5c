"""A system as a model behind OpenAI's protocol. Needs the `server` extra."""

from chainofimages._runtime.extras import needs

with needs("server"):
    from chainofimages.integrations.server._app import create_app

__all__ = ["create_app"]
