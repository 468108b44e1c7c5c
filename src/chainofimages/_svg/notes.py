"""The warnings about one drawing."""

from chainofimages._core.errors import excerpt
from chainofimages._core.values import Fault

_MOST_OF_A_KIND = 6


class Notes:
    """Each template is a kind with a cap of its own, so that a flood of one hides no other."""

    def __init__(self) -> None:
        self._kinds: dict[str, dict[str, None]] = {}

    def warn(self, template: str, /, **parts: str) -> None:
        """Note what leaves the picture true. The part `text` is the model's, and is quoted."""
        self._add(template, str, parts)

    def fault(self, template: str, /, **parts: str) -> None:
        """Note that the picture will not show what was drawn."""
        self._add(template, Fault, parts)

    def _add(self, template: str, kind: type[str], parts: dict[str, str]) -> None:
        known = self._kinds.setdefault(template, {})
        if len(known) < _MOST_OF_A_KIND:
            shown = {name: excerpt(v) if name == "text" else v[:40] for name, v in parts.items()}
            known[kind(template.format(**shown))] = None

    def all(self) -> tuple[str, ...]:
        return tuple(warning for known in self._kinds.values() for warning in known)
