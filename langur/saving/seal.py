"""Telling the user's own saved agents from anyone else's: a keyed hash, as Jupyter signs notebooks."""

import hmac
import logging

from langur.system.keys import user_key

log = logging.getLogger("langur")


def seal_of(text: str) -> str | None:
    try:
        return hmac.new(user_key(), text.encode(), "sha256").hexdigest()
    except OSError as error:
        log.warning("Saved agents cannot be sealed or recognised (%s). Set LANGUR_HOME or LANGUR_SEAL_KEY.", error)
        return None


def is_sealed(text: str, seal: object) -> bool:
    expected = seal_of(text) if isinstance(seal, str) and seal.isascii() else None
    return expected is not None and hmac.compare_digest(expected, str(seal))
