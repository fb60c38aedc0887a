"""`orework warmup`"""

from orework import progress
from orework.cli import terminal
from orework.cli.job import Debug
from orework.errors import OutputError

EXAMPLE = "orework warmup"


def warmup(debug: Debug = False) -> None:
    """Compile every kernel now, so that no later command or call waits for one."""
    from tempfile import TemporaryFile

    from orework.cli.progress_bar import showing_progress
    from orework.cli.warming import PARTS, warm_up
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
        for name, part in PARTS.items():
            progress.listener().phase(name)
            warm_up(part)
    terminal.say(f"All kernels are compiled, in {folder}.")
