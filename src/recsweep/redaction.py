"""Keeping the passwords and tokens of addresses out of everything that is shown or stored."""

import re
from urllib.parse import quote, unquote

_HIDDEN = "***"
_DATABASES = ("postgresql", "mysql", "mssql")  # here a lone name before the host is a user; elsewhere it is a token
_PLAIN_OPTIONS = ("host", "port", "user", "sslmode", "timeout")

_secrets: set[str] = set()


def public_address(address: str) -> str:
    """The address without its credentials and the values of its query."""
    return _parse(address)[0]


def redact(text: str) -> str:
    """Our own text, with every word that is an address made public."""
    return re.sub(r"\S+", lambda word: public_address(word[0]) if "://" in word[0] else word[0], text)


def remember_secrets(address: str) -> str:
    """Note the secrets of an address that a library is about to get, for `scrub`."""
    for secret in _parse(address)[1]:
        for spelling in (secret, quote(secret), unquote(secret)):
            _secrets.update(filter(None, [spelling, *re.split(r"[\s:/?#@\\]", spelling)]))
    return address


def scrub(text: str) -> str:
    """A library's text. It may quote any piece of an address, cut wherever its own parser went wrong."""
    for secret in sorted(_secrets, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", _HIDDEN, text)
    return redact(text)


def _parse(address: str) -> tuple[str, list[str]]:
    """Split scheme://credentials@place?query into a form that can be shown, and its secrets.

    `urlsplit` ends the credentials at the first / ? or #, which people leave unescaped in passwords. Here they run to
    the last @.
    """
    scheme = slashes = credentials = at = ""
    rest = address
    if "://" in rest:
        scheme, slashes, rest = rest.partition("://")
    if not rest.startswith("/"):
        credentials, at, rest = rest.rpartition("@")
    if "?" in credentials:  # that @ may be inside the query, so nothing is known to be a host
        secrets = [*re.split("[?&=]", credentials), *rest.split("&")]
        return f"{scheme}{slashes}{_HIDDEN}", secrets
    user, secrets = _parse_user(scheme, credentials)
    place, mark, query = rest.partition("?")
    options = []
    for option in query.split("&"):
        name, _, value = option.partition("=")
        if value and name not in _PLAIN_OPTIONS:
            secrets.append(value)
            option = f"{name}={_HIDDEN}"
        options.append(option)
    return f"{scheme}{slashes}{user}{at}{place}{mark}{'&'.join(options)}", secrets


def _parse_user(scheme: str, credentials: str) -> tuple[str, list[str]]:
    user, _, password = credentials.partition(":")
    is_database = scheme.partition("+")[0].endswith(_DATABASES)
    if not credentials or (is_database and not password):
        return credentials, []
    return _HIDDEN, [password] if is_database else [user, password]
