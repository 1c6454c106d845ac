"""How a browser is set up."""

from pathlib import Path

from pydantic import BaseModel, Field, PositiveInt, field_validator

from langur.connectors.hosts import matches
from langur.connectors.images import Downsample, Filter, Marks, WebP
from langur.errors import LangurError


class Settings(BaseModel):
    allow_hosts: list[str] | None = None  # None: any public host
    allow_private: list[str] | bool = False  # the hosts that may be at a private address
    workspace: Path | None = None  # the folder for uploads and downloads
    profile_dir: Path | None = None
    executable: str | None = None
    headless: bool = True
    sandbox: bool = True  # Chromium's own, which some containers cannot give it
    stealth: bool = False
    vision: bool = False
    filters: list[Filter] = Field(default_factory=lambda: list[Filter]([Marks(), Downsample(), WebP()]))
    viewport: tuple[PositiveInt, PositiveInt] = (1280, 800)
    timeout: float = Field(default=10, gt=0)  # seconds for a target to appear
    load_timeout: float = Field(default=30, gt=0)  # seconds for a page or a download

    @field_validator("allow_hosts", "allow_private")
    @classmethod
    def _well_formed(cls, hosts: list[str] | bool | None) -> list[str] | bool | None:
        matches("", hosts if isinstance(hosts, list) else [])
        return hosts

    @field_validator("workspace", "profile_dir")
    @classmethod
    def _fixed(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().resolve()

    @field_validator("workspace")
    @classmethod
    def _existing(cls, path: Path | None) -> Path | None:
        if path and not path.is_dir():
            raise LangurError(f"There is no folder {path}. Create it, or correct the browser's workspace.")
        return path
