"""Turns what a storage client raises into one of our errors, without the secrets in its URL."""

from collections.abc import Iterator
from contextlib import contextmanager

from orework.errors import OreworkError
from orework.redaction import without_secrets

# Clients whose errors are no `OSError`. They are named, not imported, as each is optional.
_CLIENTS = {"aiobotocore", "aiohttp", "azure", "botocore", "fsspec", "ftplib", "gcsfs", "google"}
_CLIENTS |= {"paramiko", "smbprotocol"}


@contextmanager
def storage_errors(kind: type[OreworkError], finding: str) -> Iterator[None]:
    """Raise a file system's failure as `kind`, with a message of `finding` and the cause."""
    try:
        yield
    except Exception as error:
        if not (isinstance(error, OSError) or _is_from_client(error)):
            raise
        # The client's own error is dropped, since a traceback would show its signed URL.
        raise kind(f"{finding}: {without_secrets(_cause(error))}") from None


def _is_from_client(error: Exception) -> bool:
    return any(base.__module__.partition(".")[0] in _CLIENTS for base in type(error).__mro__)


def _cause(error: BaseException) -> str:
    """A sentence on what went wrong, and a next step where one is known."""
    if isinstance(error, FileNotFoundError) and str(error).startswith("http") and error.__cause__:
        return _cause(error.__cause__)  # fsspec calls every failed request a missing file.
    if status := getattr(error, "status", None):
        return f"the server answered {status} {getattr(error, 'message', '')}".rstrip() + "."
    if type(error).__name__ == "NoCredentialsError":
        return (
            "no credentials were found.\nSet AWS_PROFILE, or AWS_ACCESS_KEY_ID and"
            " AWS_SECRET_ACCESS_KEY. For a public bucket, set FSSPEC_S3_ANON=true."
        )
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text if text.endswith('"') and "\n" in text else f"{text.rstrip('.')}."
