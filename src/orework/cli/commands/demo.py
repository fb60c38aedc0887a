"""`orework demo`"""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from orework.cli import terminal
from orework.cli.job import Debug


def demo(
    folder: Annotated[
        Path, Argument(metavar="FOLDER", help="Where the shop's tables and reports go.")
    ] = Path("orework-demo"),
    debug: Debug = False,
) -> None:
    """Analyse a synthetic shop, run all five miners on it, and write their reports.

    Example:
        orework demo
    """
    from orework.demo.export import FEE, ROLES
    from orework.demo.shop import generate
    from orework.demo.tour import EXPORT, INDEX, about, tour

    shop, has_passed = generate(), True
    terminal.say(about(shop))
    terminal.say("The first run takes longer, as it compiles the miners.", "dim")
    for command, check, story, _ in tour(shop, folder):
        has_passed &= check.passed
        terminal.say(f"\n{story.topic} (orework {command})", "bold")
        terminal.say(f"  Planted  {check.planted}")
        outcome, style = ("Found", "green") if check.passed else ("MISSED", "red")
        terminal.say(f"  {outcome:<9}{check.found}", style)
    terminal.say(f"\nOpen the reports: {(folder / INDEX).resolve().as_uri()}", "bold")
    columns = " ".join(f"--{role} {name}" for role, name in ROLES.items())
    lines = shlex.quote(str(folder / EXPORT))
    terminal.say(f"Then try: orework analyze {lines} {columns} --exclude {FEE} -o review")
    if not has_passed:
        sys.exit(1)
