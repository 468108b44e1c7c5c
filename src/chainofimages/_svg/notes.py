"""The warnings about one drawing."""

from chainofimages._core.errors import excerpt

_MOST_OF_A_KIND = 6


class Notes:
    """Each template is a kind with a cap of its own, so that a flood of one hides no other."""

    def __init__(self) -> None:
        self._kinds: dict[str, dict[str, None]] = {}

    def __call__(self, template: str, kind: type[str] = str, /, **parts: str) -> None:
        """`text` is quoted, since it is the model's."""
        known = self._kinds.setdefault(template, {})
        if len(known) < _MOST_OF_A_KIND:
            shown = {name: excerpt(v) if name == "text" else v[:40] for name, v in parts.items()}
            known[kind(template.format(**shown))] = None

    def all(self) -> tuple[str, ...]:
        return tuple(warning for known in self._kinds.values() for warning in known)
