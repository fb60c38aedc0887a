"""A database's URL, with its password held apart so that no driver parses or prints it."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote

from orework.errors import InputError, ParameterError
from orework.redaction import without_secrets

_URL = re.compile(
    r"(?P<scheme>[a-z][a-z0-9_+]*)://(?:(?P<user>[^:/?#]*)(?::(?P<password>[^/?#]*))?@)?"
    r"(?P<place>[^@:/?#]*|[^@/?#]*(?::\d+|\])[^@:/?#]*)(?P<rest>(?:[/?][^@]*)?)",
    re.IGNORECASE,
)
_DATABASE_URL = re.compile(r"(postgres|mysql|mariadb|mssql|sqlserver|sqlite|mongodb|jdbc)\S*://")


@dataclass(frozen=True)
class Address:
    """Where a database is, and who asks. It can be sent to executors.

    Attributes:
        name: What messages call it. It holds no password.
        scheme: The kind of database, such as `postgresql`, and a driver after any `+`.
        location: All that follows the scheme and the login: host, database and options.
        user: The user's name.
        password: The password.
        file: The absolute path of a SQLite database.
    """

    name: str
    scheme: str
    location: str = field(default="", repr=False)
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    file: Path | None = None

    @classmethod
    def of(cls, url: object, password_env: str | None = None) -> "Address":
        """The address in a URL. Text without a scheme is the path of a SQLite database."""
        if not isinstance(url, str | os.PathLike):
            raise ParameterError(f"url is text, but got {type(url).__name__}.")
        text = os.fspath(url).strip()
        if path := sqlite_path(text):
            return cls(text, "sqlite", file=Path(path).expanduser().absolute())
        if not (found := _URL.fullmatch(text)):
            # Where the password ends is not known, so no part of the URL can be shown.
            raise ParameterError(
                "The database's URL is not like postgresql://user:password@host:port/database.\n"
                "Inside a part, write / ? # and @ as %2F %3F %23 and %40. Or leave the password "
                "out, and name its environment variable with password_env=."
            )
        user, password = (found[part] and unquote(found[part]) for part in ("user", "password"))
        if password_env is not None:
            password = _from_environment(password_env)
        location = found["place"] + found["rest"]
        return cls(without_secrets(text), found["scheme"].lower(), location, user, password)

    @property
    def options(self) -> dict[str, str]:
        """The options in the URL's query, with their names in lower case."""
        return {key.lower(): value for key, value in parse_qsl(self.location.partition("?")[2])}

    def url_of(self, table: str) -> str:
        """What a table is called among a run's inputs, however its name is quoted or qualified."""
        database = self.file or self.location.partition("?")[0]
        name = re.sub(r'["`\[\]]', "", table).lower()
        return f"sql://{database}/{re.sub(r'^(public|main|dbo)[.]', '', name)}"

    def failure(self, what: str, cause: object, advice: str = "") -> InputError:
        """An error in a driver's words. Raise it `from None`, as the cause is not masked."""
        secrets = [value for key, value in self.options.items() if re.search("pass|pwd", key)]
        masked = without_secrets(str(cause), [self.password, *secrets])
        reason = next(iter(masked.strip().splitlines()), "no reason was given").rstrip(".")
        return InputError(f"{what}: {reason}.\n{advice}".rstrip())

    def unreachable(self, cause: object) -> InputError:
        """The error for a failure to connect or to log in."""
        if self.file:
            advice = "Check that it is a SQLite database."
        elif re.search("password|authenticat|access denied|login failed", str(cause), re.I):
            advice = "Check the user and the password, which password_env= takes from a variable."
        else:
            advice = "Check the host, the port and the database, and that the server is running."
        return self.failure(f"Cannot connect to {self.name}", cause, advice)


def is_database_url(text: str) -> bool:
    return bool(_DATABASE_URL.match(text))


def sqlite_path(url: str) -> str | None:
    """The path in `sqlite:///path`, or in text that is only a path."""
    # Text with @ ; or = may be a login with a password, unless there is such a file.
    if os.path.isfile(url):  # noqa: PTH113 (Path raises on long text.)
        return url
    found = re.fullmatch(r"sqlite(?:\+pysqlite)?:///(.+)|((?:(?!://)[^@;=])+)", url)
    return (found[1] or found[2]) if found else None


def _from_environment(name: str) -> str:
    if not isinstance(name, str) or name not in os.environ:
        # Whoever gets this wrong has often passed the password itself, so it is not shown.
        raise ParameterError(
            "The environment has no variable with the name given in password_env=.\n"
            "Set the variable, and pass its name and not its value."
        )
    return os.environ[name]
