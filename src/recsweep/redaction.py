"""Redaction of the passwords and tokens in URLs, for everything that is shown or stored."""

import re
from urllib.parse import quote, unquote

_HIDDEN = "***"
_DATABASES = ("postgresql", "mysql", "mssql")  # in these URLs a lone name before @ is a user, not a token
_PLAIN_OPTIONS = ("host", "port", "user", "sslmode", "timeout")

_secrets: set[str] = set()


def public_address(address: str) -> str:
    """Return the URL with its credentials and query values hidden."""
    return _parse(address)[0]


def redact(text: str) -> str:
    """Hide the secrets of every URL in a text that recsweep wrote."""
    return re.sub(r"\S+", lambda word: public_address(word[0]) if "://" in word[0] else word[0], text)


def remember_secrets(address: str) -> str:
    """Record the secrets of a URL for `scrub`, before a library receives it. Return the URL unchanged."""
    for secret in _parse(address)[1]:
        for spelling in (secret, quote(secret), unquote(secret)):
            _secrets.update(filter(None, [spelling, *re.split(r"[\s:/?#@\\]", spelling)]))
    return address


def scrub(text: str) -> str:
    """Hide every recorded secret in a text that a library wrote.

    A library may quote any fragment of a URL, cut wherever its parser went wrong.
    """
    for secret in sorted(_secrets, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", _HIDDEN, text)
    return redact(text)


def _parse(address: str) -> tuple[str, list[str]]:
    """Split scheme://credentials@location?query into a form that is safe to show, and its secrets.

    `urlsplit` ends the credentials at the first / ? or #, which people leave unescaped in passwords. Here the
    credentials run to the last @.
    """
    scheme = slashes = credentials = at = ""
    rest = address
    if "://" in rest:
        scheme, slashes, rest = rest.partition("://")
    if not rest.startswith("/"):
        credentials, at, rest = rest.rpartition("@")
    if "?" in credentials:  # that @ may be inside the query, so no part can be trusted to be the host
        secrets = [*re.split("[?&=]", credentials), *rest.split("&")]
        return f"{scheme}{slashes}{_HIDDEN}", secrets
    user, secrets = _parse_user(scheme, credentials)
    location, mark, query = rest.partition("?")
    options = []
    for option in query.split("&"):
        name, _, value = option.partition("=")
        if value and name not in _PLAIN_OPTIONS:
            secrets.append(value)
            option = f"{name}={_HIDDEN}"
        options.append(option)
    return f"{scheme}{slashes}{user}{at}{location}{mark}{'&'.join(options)}", secrets


def _parse_user(scheme: str, credentials: str) -> tuple[str, list[str]]:
    user, _, password = credentials.partition(":")
    is_database = scheme.partition("+")[0].endswith(_DATABASES)
    if not credentials or (is_database and not password):
        return credentials, []
    return _HIDDEN, [password] if is_database else [user, password]
