"""A model's replies to one challenge, labelled with who wrote them and when."""

from datetime import date
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from langur.errors import LoadError


class Recording(BaseModel):
    format: Literal[1] = 1
    label: str = "Model-written replies, recorded unedited. Replaying them is not a live run."
    written_by: str
    recorded_on: date
    seed: int
    verdicts: list[str]  # of the first run and the saved plan, when it was recorded
    replies: dict[str, dict[str, str]]

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            return cls.model_validate_json(file.read_bytes())
        except (OSError, ValidationError) as error:
            raise LoadError(f"{file} is not a recording of format 1: {error}") from None

    def save(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        ordered = self.model_copy(update={"replies": dict(sorted(self.replies.items()))})
        file.write_text(ordered.model_dump_json(indent=1) + "\n", encoding="utf-8")
