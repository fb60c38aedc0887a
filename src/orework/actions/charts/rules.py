"""What a report shows of action rules and of their validation."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import polars as pl

from orework.actions.charts.names import COLUMNS, TOPIC
from orework.actions.model.rules import ADJUSTED, RAW, RuleModel, RuleSet
from orework.actions.model.text import RuleText
from orework.plain_text import counted
from orework.reports import colors, words
from orework.reports.plots import Pin, Scale, Scatter, Series
from orework.reports.rows import Bar, Bars, Label
from orework.reports.story import Card, Section, Story
from orework.reports.words import figure, percent, points, quoted
from orework.results.stories import first_rows, nothing_found

if TYPE_CHECKING:
    from orework.actions.api import ActionRules, Validation

_Rule: TypeAlias = dict[str, Any]

_CONSIDERED, _SHOWN, _PLOTTED = 5000, 6, 1000
# Light enough for an interval to show on it.
_AFTER = colors.AMOUNTS[1]
# The changes of a better rule are shown again for a group with so many times the effect.
_FAR_GREATER = 1.5
_Z = 1.959964


def of_rules(rules: "ActionRules") -> Story:
    model = rules._model
    considered = model.rules.take(slice(_CONSIDERED))
    pruned = considered.pruned(model.atoms, rules._run.engine.threads)
    if not (best := _distinct(pruned, model)):
        return _nothing_comparable(rules) if len(rules) else nothing_found(TOPIC, rules)
    top, outcome = best[0], _outcome(model)
    where = f"Where {_conditions(top)}, " if top["conditions"] else ""
    finding = (
        f"{where}{_after(top).text} of cases with {_changes(top, '{name} {after}')} have {outcome},"
        f" against {_before(top).text} with {_changes(top, '{before}')}."
    )
    figures = [
        figure(model.row_count, "case"),
        figure(len(rules), "rule"),
        (points(top["deciding"]), "points, by the top rule"),
        (f"{top['before_cover']:,}", "cases it could reach"),
    ]
    note = "The best rule for each change, without those that add little to a better one."
    sections = [
        _before_and_after(best, outcome, is_adjusted=model.rules.is_adjusted),
        Section("Changes worth testing", note, cards=[_card(*x, model) for x in enumerate(best)]),
        _reach_and_effect(_with_deciding(model.rules), best),
        first_rows(rules, "The best rules", names=COLUMNS),
    ]
    if model.rules.is_adjusted:
        finding += (
            f" Among cases that are otherwise alike, the gap is {points(top['deciding'])} points."
        )
        sections.insert(0, _raw_and_adjusted(best, outcome))
    return Story(TOPIC, finding, model.caveat, figures, sections)


def _nothing_comparable(rules: "ActionRules") -> Story:
    return Story(
        TOPIC,
        "No rule has cases on both of its sides that are otherwise alike.",
        "Their raw effects cannot be told from those of the other columns, so none is advised.",
        sections=[first_rows(rules, names=COLUMNS)],
    )


def _with_deciding(rules: RuleSet) -> pl.DataFrame:
    """The rules that have the effect that decides, as `deciding`, each with its `place`."""
    metrics = rules.metrics.with_row_index("place")
    return metrics.with_columns(deciding=rules.deciding[0]).drop_nulls("deciding")


def _distinct(rules: RuleSet, model: RuleModel) -> list[_Rule]:
    """The first few rules that say something new, each with its `place`, words and figures."""
    text = RuleText(rules.atoms(model.atoms), model.atoms, model.attributes)
    metrics = rules.metrics.with_columns(conditions=text.conditions(), changes=text.changes())
    rest = _with_deciding(rules._replace(metrics=metrics))
    change = pl.concat_str(pl.element().struct.unnest().fill_null("*"), separator="\0")
    rest = rest.with_columns(keys=pl.col("changes").list.eval(change))
    chosen: list[_Rule] = []
    while len(rest) and len(chosen) < _SHOWN:
        chosen.append(rule := rest.row(0, named=True))
        repeats = pl.all_horizontal(pl.col("keys").list.contains(key) for key in rule["keys"])
        is_same = pl.col("keys").list.len() == len(rule["keys"])
        is_far_greater = pl.col("deciding") > _FAR_GREATER * abs(rule["deciding"])
        rest = rest[1:].filter(~repeats | (is_same & is_far_greater))
    return chosen


def _outcome(model: RuleModel) -> str:
    target = model.attributes.target
    return f"{words.name(target.name)} {quoted(target.values[1])}"


def _conditions(rule: _Rule) -> str:
    tests = rule["conditions"]
    return words.listed(f"{words.name(x['attribute'])} is {quoted(x['value'])}" for x in tests)


def _changes(rule: _Rule, form: str, format_number: Callable[[object], str] = quoted) -> str:
    return words.listed(
        form.format(
            name=words.name(change["attribute"]),
            before="anything else" if change["before"] is None else format_number(change["before"]),
            after=format_number(change["after"]),
        )
        for change in rule["changes"]
    )


def _label(at: int, rule: _Rule) -> Label:
    where = f", where {_conditions(rule)}" if rule["conditions"] else ""
    return Label(_changes(rule, "{name}: {before} →\xa0{after}", words.name) + where, str(at + 1))


def _wilson(hits: float, cover: int) -> tuple[float, float]:
    """A share's 95% score interval, which is what the effect's interval is made from."""
    middle = (hits + _Z**2 / 2) / (cover + _Z**2)
    half = _Z * math.sqrt(hits * (cover - hits) / cover + _Z**2 / 4) / (cover + _Z**2)
    return max(middle - half, 0), min(middle + half, 1)


def _share(hits: float, cover: int, color: str) -> Bar:
    return Bar(hits / cover, percent(hits / cover), color, _wilson(hits, cover))


def _before(rule: _Rule) -> Bar:
    return _share(rule["before_desired"], rule["before_cover"], colors.GREY)


def _after(rule: _Rule) -> Bar:
    return _share(rule["after_hits"], rule["after_cover"], _AFTER)


def _card(at: int, rule: _Rule, model: RuleModel) -> Card:
    where = f", where {_conditions(rule)}" if rule["conditions"] else ""
    gain = round(rule["deciding"] * rule["before_cover"])
    cases = counted(rule["before_cover"], "case")
    hope = f"{abs(gain):,} {'fewer' if gain < 0 else 'more'} of {cases}"
    profit = f", for a profit of {rule['profit']:,.0f}" if "profit" in rule else ""
    facts = [
        *(
            (name, "{} points (95% interval {} to {})".format(*(points(rule[key]) for key in keys)))
            for name, keys in [("Adjusted effect", ADJUSTED), ("Raw effect", RAW)]
            if keys[0] in rule
        ),
        ("If the change is the cause", f"{hope} would have {_outcome(model)}{profit}"),
    ]
    title = f"Change {_changes(rule, '{name} from {before} to {after}')}{where}."
    return Card(title, facts, str(at + 1), colors.BLUE)


def _effect(rule: _Rule, keys: Sequence[str], color: str) -> Bar:
    effect, low, high = (rule[key] for key in keys)
    if effect is None:
        return Bar(0, "no comparable cases", color)
    return Bar(effect, points(effect), color, (low, high))


def _raw_and_adjusted(best: list[_Rule], outcome: str) -> Section:
    rows = [
        (_label(at, rule), _effect(rule, RAW, colors.GREY), _effect(rule, ADJUSTED, _AFTER))
        for at, rule in enumerate(best)
    ]
    return Section(
        "Raw and adjusted effects",
        f"How many points each change adds to the share with {outcome}, with 95% intervals. The raw"
        " effect compares all cases on its two sides. The adjusted one compares only cases that are"
        " alike in the other columns, and is the one to go by.",
        [Bars(rows, ("Raw", "Adjusted"))],
    )


def _before_and_after(best: list[_Rule], outcome: str, *, is_adjusted: bool) -> Section:
    rows = [(_label(at, rule), _before(rule), _after(rule)) for at, rule in enumerate(best)]
    return Section(
        "Before against after",
        f"The share with {outcome} among the cases on each side of a change. Whiskers are 95%"
        " intervals, and are longer where there are few cases.",
        [Bars(rows, ("Before the change", "After the change"))],
        technical=is_adjusted,
    )


def _reach_and_effect(figures: pl.DataFrame, best: list[_Rule]) -> Section:
    drawn = figures.gather_every(-(-len(figures) // _PLOTTED))
    reach, effect = drawn["before_cover"].to_numpy(), drawn["deciding"].to_numpy()
    pins = [
        Pin(x["before_cover"], x["deciding"], str(at + 1), colors.BLUE) for at, x in enumerate(best)
    ]
    across, up = np.append(reach, [pin.x for pin in pins]), [0, *effect, *(pin.y for pin in pins)]
    x = Scale.around("Reach: cases that could change", across, words.short, log=True)
    y = Scale.around("Effect, in percentage points", up, points)
    part = (
        f"one of an even sample of {len(drawn):,} rules" if len(drawn) < len(figures) else "a rule"
    )
    return Section(
        "Reach against effect",
        f"Each dot is {part}. Those at the top right promise most: a large effect, for many cases.",
        [Scatter(x, y, [Series(reach, effect, colors.GREY)], pins)],
        technical=True,
    )


def of_validation(checked: "Validation") -> Story:
    if not len(checked):
        return nothing_found(TOPIC, checked)
    model, counts = checked._model, checked.summary.counts

    keys = model.rules.deciding
    mined = _distinct(checked._mined._model.rules.take(slice(_CONSIDERED)), model)
    held_out = model.rules.metrics[[rule["place"] for rule in mined]].rows(named=True)
    rows = [
        (_label(at, first), _effect(first, keys, colors.GREY), _effect(second, keys, _AFTER))
        for at, (first, second) in enumerate(zip(mined, held_out, strict=True))
    ]
    note = (
        f"How many points each change adds to the share with {_outcome(model)}, with 95% intervals."
        " A rule holds up if its interval on the new cases lies above zero."
    )
    chart = Bars(rows, ("Cases it was found in", "New cases"))
    return Story(
        TOPIC,
        f"{counts['confirmed']:,} of {counted(len(checked), 'rule')} held up on"
        f" {counted(counts['rows'], 'new case')}.",
        model.caveat,
        sections=[
            Section("The effects, measured again", note, [chart] if rows else []),
            first_rows(checked, "The best rules", names=COLUMNS),
        ],
    )
