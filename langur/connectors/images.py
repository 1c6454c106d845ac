"""Filters that prepare a screenshot for a model. Each takes an image and returns an image."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from io import BytesIO
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from langur.errors import NotDone
from langur.system.extras import require

if TYPE_CHECKING:
    from PIL.Image import Image

__all__ = ["Downsample", "Filter", "Grayscale", "Marks", "WebP"]

Box = tuple[float, float, float, float]  # left, top, right and bottom, as fractions of the screen


class _ImageFilter(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Marks(_ImageFilter):
    """Frame and number the controls in view. It goes before any filter that crops."""

    kind: Literal["marks"] = "marks"

    def draw(self, image: "Image", boxes: Sequence[Box]) -> "Image":
        from PIL import ImageDraw, ImageFont

        image = image.convert("RGB")
        pen, font = ImageDraw.Draw(image), ImageFont.load_default(max(11, image.width // 90))
        for number, box in enumerate(boxes, 1):
            left, top, right, bottom = (edge * size for edge, size in zip(box, image.size * 2, strict=True))
            corner = max(left, 0), max(top - font.getbbox("0")[3], 0)
            pen.rectangle((left, top, right, bottom), outline="crimson", width=2)
            pen.rectangle(pen.textbbox(corner, f" {number} ", font), fill="crimson")
            pen.text(corner, f" {number} ", "white", font)
        return image


class Downsample(_ImageFilter):
    """Shrink the image until its longer side is at most `longest` pixels."""

    kind: Literal["downsample"] = "downsample"
    longest: int = Field(default=1024, ge=16)
    """The most pixels on the longer side."""

    def __call__(self, image: "Image") -> "Image":
        image.thumbnail((self.longest, self.longest))
        return image


class Grayscale(_ImageFilter):
    """Take the colour out."""

    kind: Literal["grayscale"] = "grayscale"

    def __call__(self, image: "Image") -> "Image":
        return image.convert("L")


class WebP(_ImageFilter):
    """Encode the result as WebP, in place of PNG."""

    kind: Literal["webp"] = "webp"
    quality: int = Field(default=80, ge=0, le=100)
    """From 0 to 100."""


Filter = Annotated[Marks | Downsample | Grayscale | WebP, Field(discriminator="kind")] | Callable[[Any], Any]
"""One of the filters here, or a function that takes and returns a Pillow image."""


class Shot(NamedTuple):
    data: bytes
    size: tuple[int, int]


class Camera:
    """Apply the filters to one run's screenshots, and detect whether the screen has changed."""

    def __init__(self, filters: Sequence[Filter], extra: str) -> None:
        self._filters, self._extra = filters, extra
        self._seen: bytes | None = None

    def develop(self, png: bytes, boxes: Sequence[Box] = ()) -> Shot:
        images = require("PIL.Image", self._extra)
        image = images.open(BytesIO(png)).convert("RGB")
        encoding: dict[str, Any] = {"format": "PNG"}
        for stage in self._filters:
            if isinstance(stage, WebP):
                encoding = {"format": "WEBP", "quality": stage.quality}
            elif isinstance(stage, Marks):
                image = stage.draw(image, boxes)
            elif not isinstance(image := stage(image), images.Image):
                raise NotDone(f"The image filter {stage!r} must return a Pillow image, not {type(image).__name__}.")
        image.save(encoded := BytesIO(), **encoding)
        return Shot(encoded.getvalue(), image.size)

    def deliver(self, shot: Shot, *, if_changed: bool) -> bytes | None:
        before, self._seen = self._seen, sha256(shot.data).digest()
        return None if if_changed and before == self._seen else shot.data
