"""`orework warmup`"""

from pkgutil import resolve_name

from orework import progress
from orework.cli import terminal
from orework.cli.job import Debug
from orework.errors import OutputError
from orework.registry import FEATURES


def warmup(debug: Debug = False) -> None:
    """Compile every kernel now, so that no later command or call waits for one.

    Example:
        orework warmup
    """
    from tempfile import TemporaryFile

    from orework.cli.progress_bar import showing_progress
    from orework.engine import Threads
    from orework.engine.local import LocalEngine
    from orework.kernels.jit import cache_folder

    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OutputError(
            f"Cannot keep kernels in {str(folder)!r}: {error.strerror}.\n"
            "Set NUMBA_CACHE_DIR to a folder that you can write."
        ) from error
    with showing_progress():
        for name, feature in FEATURES.items():
            if feature.warm_up:
                progress.listener().phase(name)
                for shards in (
                    1,
                    2,
                ):  # Several shards bring in the steps that only a cluster needs.
                    resolve_name(feature.warm_up)(LocalEngine(Threads(1), shards))
    terminal.say(f"All kernels are compiled, in {folder}.")
