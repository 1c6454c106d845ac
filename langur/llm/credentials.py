"""Separate the credentials in a model's options from the rest."""

import os
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from langur.errors import ModelError

VARIABLE = re.compile(r"\benv\.(\w+)")

_SECRET_OPTION = re.compile(r"(?<!cache_)key(_id)?$|token$|secret|password|credential|authorization", re.IGNORECASE)
# A gateway may call its credential anything, so headers and query parameters are secret unless listed here.
_HARMLESS = re.compile(
    r"anthropic-(beta|version)|openai-(beta|organization|project)|api[-_]version|alt"
    r"|accept|content-type|user-agent|http-referer|x-title",
    re.IGNORECASE,
)


def split_secrets(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the options that may be shown, and the secrets taken out of them, by path."""
    secrets: dict[str, str] = {}

    def clean(value: Any, path: str) -> Any:
        if isinstance(value, dict):
            unlisted = path.endswith(("headers.", "query_params."))
            return {
                name: clean(item, f"{path}{name}.")
                for name, item in value.items()
                if not withhold(path + name, item, _unlisted if unlisted else _SECRET_OPTION.search)
            }
        if isinstance(value, list | tuple):
            return [clean(item, f"{path}{index}.") for index, item in enumerate(value)]
        if isinstance(value, str) and re.fullmatch(r"[\w+.-]+://.+", value):
            return clean_url(value, path)
        return value

    def withhold(path: str, value: Any, is_secret: Callable[[str], object]) -> bool:
        only_a_name = isinstance(value, str) and VARIABLE.fullmatch(value)
        if not value or only_a_name or not is_secret(path.rpartition(".")[2]):
            return False
        secrets[path] = str(value)
        return True

    def clean_url(text: str, path: str) -> str:
        url = urlsplit(text)
        user, _, host = url.netloc.rpartition("@")
        if user:
            secrets[f"{path}password"] = unquote(url.password or user)
        query = clean(dict(parse_qsl(url.query)), f"{path}query_params.")
        return url._replace(netloc=host, query=urlencode(query)).geturl()

    return clean(options, ""), secrets


def replace_variables(value: Any) -> Any:
    """A copy in which each `"env.NAME"` is that variable's value. BAML would send that text as it stands."""
    if isinstance(value, dict):
        return {name: replace_variables(item) for name, item in value.items()}
    if isinstance(value, list):
        return [replace_variables(item) for item in value]
    variable = VARIABLE.fullmatch(value) if isinstance(value, str) else None
    if variable and not os.environ.get(variable[1]):
        raise ModelError(f"The model's options read the environment variable {variable[1]}, which is not set.")
    return os.environ[variable[1]] if variable else value


def redact(text: str, options: dict[str, Any], private_url: str = "") -> str:
    """Remove credentials from an error message, since servers and HTTP clients quote them.

    Any long part of the path of `private_url` is taken for one.
    """
    words = {word for secret in split_secrets(options)[1].values() for word in secret.split()}
    words.update(re.findall(r"[^/]{8,}", urlsplit(private_url).path))
    for word in sorted(words, key=len, reverse=True):
        if len(word) > 3:  # a placeholder such as "x" would redact half the message
            text = text.replace(word, "***")
    return re.sub(r"(\w+://)(?:[^\s/@\"]*@)?([^\s?\"]*)(?:\?[^\s\"]*)?", r"\1\2", text)


def _unlisted(name: str) -> bool:
    return not _HARMLESS.fullmatch(name)
