"""The folder that a run writes to, which may hold files of the user's too."""

import os
from pathlib import Path

from chainofimages._core.errors import ChainOfImagesError
from chainofimages.symllm import _checkpoint
from chainofimages.symllm._training.stages import PICTURE_STATE, STATE


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.card = path / "README.md"
        self.work = path / "training"  # what is needed only to resume
        self.new_model = self.work / "base"  # the first weights of one trained from scratch
        self._claim = self.work / ".chainofimages"

    def has_state(self) -> bool:
        return (self.work / STATE).exists() or (self.work / PICTURE_STATE).exists()

    def claim(self) -> None:
        """Mark `new_model` as this run's own, before there is any state to show that."""
        self.work.mkdir(parents=True, exist_ok=True)
        self._claim.touch()

    def check_is_free(self) -> None:
        """Refuse to start if a file that the run writes is there, and is not the run's own."""
        if self.path.exists() and not self.path.is_dir():
            raise ChainOfImagesError(f"{self.path} is a file, and a checkpoint needs a folder.")
        is_finished = (self.path / _checkpoint.CONFIG).exists()
        if is_finished and not self.has_state():
            raise ChainOfImagesError(
                f"{self.path} already holds a checkpoint; choose another folder."
            )
        at_risk = [] if is_finished else [self.card]  # The card is written last.
        if not self.has_state():
            at_risk += _checkpoint.files_in(self.path)
            if not self._claim.exists():
                at_risk.append(self.new_model)
        for path in at_risk:
            if os.path.lexists(path):
                raise ChainOfImagesError(
                    f"Training would replace {path}, which it did not write. Choose another folder."
                )
