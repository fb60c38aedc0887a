"""Takes passwords and tokens out of text that may be shown or saved."""

import re
from collections.abc import Iterable

_URL_SECRETS = (
    # A password may hold anything, so it is taken to reach the last @ of its line.
    (re.compile(r"(://[^:/\n]*?):.*@"), r"\1@"),
    # On the web a user name that stands alone is a token, and so is a query.
    (re.compile(r"(https?://)[^/\s]*@"), r"\1"),
    (re.compile(r"(https?://[^?\s]*)\?\S*"), r"\1"),
    # Elsewhere a question mark may belong to a glob, and options are told by their `=`.
    (re.compile(r"(://[^?;\n]*)[?;][\w.-]+=\S*"), r"\1"),
)


def without_secrets(text: str, known: Iterable[str | None] = ()) -> str:
    """`text` with no password or options in its URLs, and with the `known` secrets masked.

    Examples:
        >>> without_secrets("postgresql://ann:p@ss/word@host/shop?sslpassword=x is down")
        'postgresql://ann@host/shop is down'
        >>> without_secrets("The server refused 'hunter2'", ["hunter2"])
        "The server refused '***'"
    """
    for pattern, replacement in _URL_SECRETS:
        text = pattern.sub(replacement, text)
    for secret in filter(None, known):
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    return text
