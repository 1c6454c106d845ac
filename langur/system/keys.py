"""The user's own key, which seals saved agents and encrypts stored sign-ins."""

import os
import secrets
from contextlib import suppress
from tempfile import NamedTemporaryFile

from langur.system.files import home


def user_key() -> bytes:
    """Return `LANGUR_SEAL_KEY`, or else a key that is made on first use."""
    if shared := os.environ.get("LANGUR_SEAL_KEY"):
        return shared.encode()
    path = home() / "seal.key"
    if not path.exists():
        with NamedTemporaryFile(dir=path.parent) as new, suppress(FileExistsError):
            new.write(secrets.token_hex(32).encode())
            new.flush()
            os.link(new.name, path)  # whole or not at all, and never over another process's key
    return path.read_bytes().strip()
