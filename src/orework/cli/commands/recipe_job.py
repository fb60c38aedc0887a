"""What `--recipe` adds to `orework segments`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import orework
from orework.cli.job import Job
from orework.errors import ParameterError

if TYPE_CHECKING:
    from orework import Segments


@dataclass(frozen=True, kw_only=True)
class RecipeJob(Job):
    """A job whose customers are its input, or what a recipe makes of its sources."""

    data: Annotated[
        str,
        Argument(
            metavar="INPUT",
            help="A file, folder, pattern or URL, or - for standard input. A recipe needs none.",
            show_default=False,
        ),
    ] = ""
    recipe: Annotated[
        str | None,
        Option(metavar="FILE", help="A TOML file of sources, joins, settings and outputs."),
    ] = None

    def find_segments(self, data: str, **options: Any) -> "Segments":
        """The segments of the input, or of the recipe with the input as its customers' source."""
        if self.recipe is None:
            return orework.find_segments(data, **options)
        return orework.run_recipe(self.recipe, data or None, overwrite=self.overwrite, **options)

    @property
    def _inputs(self) -> list[str]:
        if self.recipe is None:
            return super()._inputs
        from orework.recipes.recipe import Recipe

        return Recipe.of(self.recipe, self.data or None).paths

    @property
    def _recipe_outputs(self) -> list[str]:
        if self.recipe is None:
            return []
        from orework.recipes.recipe import Recipe

        return list(Recipe.of(self.recipe, self.data or None).outputs.values())

    def _check_outputs(self) -> None:
        if not self.data and self.recipe is None:
            raise ParameterError("There is no input.\nName a file, or pass --recipe FILE.")
        super()._check_outputs()
