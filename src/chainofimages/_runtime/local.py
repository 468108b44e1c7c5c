"""The mark of a backend that runs a model in this process."""


class LocalModel:
    """A cluster looks for these in a system, to give a GPU to the workers that need one."""

    device: str | None
