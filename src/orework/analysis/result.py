"""The result of `analyze`, and the folder that it is written as."""

from collections.abc import Sequence
from os import PathLike

import polars as pl

from orework.analysis.charts import analysis_story, skipped_lines
from orework.analysis.findings import Finding, findings_of
from orework.analysis.lookup import lookup_page
from orework.analysis.parts import Parts
from orework.analysis.profiles import make_profiles
from orework.analysis.totals import Totals
from orework.analysis.workbook import sheets_of
from orework.engine.run import Run
from orework.io import write
from orework.io.write.excel import write_sheets
from orework.io.write.place import Place
from orework.io.write.staging import staged
from orework.orders.dataset import Orders
from orework.public import public
from orework.reports.story import Story
from orework.results.params import PageParams
from orework.results.report import page_of
from orework.results.result import Result

_PAGE, _LOOKUP, _WORKBOOK = "index.html", "lookup.html", "analysis.xlsx"
_MODELS = {"rules.model": "rules", "segments.model": "segments", "offers.model": "recommender"}
_SCHEMA = pl.Schema(zip(Finding._fields, [*[pl.String()] * 3, pl.Float64()], strict=True))


def check_folder(path: str | PathLike[str], inputs: Sequence[str], overwrite: bool) -> Place:
    """Raise an `OutputError` unless an analysis may be written to `path`."""
    return write.check_bundle(path, inputs, overwrite, [_PAGE, _LOOKUP, _WORKBOOK], list(_MODELS))


class Analysis(Result):
    """A shop's whole analysis.

    `.table` has the findings: the `part`, the `finding`, its `detail` and the `revenue` that it
    concerns. Each part's own result is an attribute, which is None if the part was skipped:
    `rules`; their comparisons by period, `trends`, and by group, `differences`; `families`;
    `segments`, with `segment_rules` and `moves`; and the `recommender`, with its `evaluation`.
    `skipped` says why a part is missing, and `fees` has the items that look like postage or fees.
    """

    def __init__(self, shop: Orders, totals: Totals, parts: Parts, run: Run) -> None:
        self._shop, self._totals, self._parts = shop, totals, parts
        self._findings = list(findings_of(parts, totals, run.engine))
        table = pl.DataFrame(self._findings, _SCHEMA, orient="row")
        super().__init__(run.engine.spread([table]), _SCHEMA, len(table), run)
        self.rules, self.trends, self.differences = parts.rules, parts.trends, parts.differences
        self.families, self.segments, self.moves = parts.families, parts.segments, parts.moves
        self.segment_rules, self.skipped = parts.segment_rules, parts.skipped
        self.recommender, self.evaluation = parts.recommender, parts.evaluation
        self.fees = totals.fees.drop("item")
        run.summary.counts |= _counts(parts, totals)
        run.summary.notes += skipped_lines(parts)

    @property
    def headline(self) -> str:
        return self._findings[0].finding if self._findings else "Nothing stands out."

    def preview(self, rows: int = 10) -> pl.DataFrame:
        """The findings."""
        return self.table.head(rows)["part", "finding"]

    @public(PageParams)
    def write(  # type: ignore[override]
        self,
        path: str | PathLike[str],
        *,
        overwrite: bool = False,
        title: str | None = None,
        show_customers: bool = PageParams.show_customers,
    ) -> None:
        """Write a folder, which appears whole or not at all.

        It has `index.html` to mail, and three things that hold customers' ids: the workbook
        `analysis.xlsx`, the page `lookup.html`, and the saved models.

        Args:
            path: The folder's path or URL.
            overwrite: Replace the folder of an earlier analysis.
        """
        params, parts = PageParams.of(locals()), self._parts
        place = check_folder(path, self._run.inputs, overwrite)
        with self.summary.phase("write"), place.reporting_failure(), staged([place]) as [stage]:
            profiles = make_profiles(self._shop, self._totals, parts)
            lookup = lookup_page(parts, profiles, len(self._totals.products), params.title)
            stage.draft.make_folder()
            for name, text in {_PAGE: page_of([self], params), _LOOKUP: lookup}.items():
                with (stage.draft / name).create() as file:
                    file.write(text.encode())
            with (stage.draft / _WORKBOOK).create() as file:
                write_sheets(sheets_of(parts, self.table, profiles), file)
            for name, part in _MODELS.items():
                if (model := getattr(parts, part)) is not None:
                    model._save_at(stage.draft / name)

    def _story(self, *, show_customers: bool = False) -> Story:
        return analysis_story(
            self._findings, self._parts, self._totals, self.summary, show_customers
        )


def _counts(parts: Parts, totals: Totals) -> dict[str, int]:
    """The orders and the customers with a purchase, as the parts counted them."""
    counts = {}
    if parts.rules is not None:
        counts["orders"] = parts.rules.summary.counts["baskets"]
    if parts.segments is not None:
        counts["customers"] = len(parts.segments)
    if products := len(totals.products.filter(pl.col("lines") > 0)):
        counts["products"] = products
    return counts
