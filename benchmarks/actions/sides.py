"""Each side of a race: its call, and how to turn its result into a value that can be compared."""

from typing import NamedTuple
from zlib import crc32

import orework as ow
from benchmarks.actions import data


class Workload(NamedTuple):
    """The peer has a threshold for each side of a rule, so that is what both sides are given."""

    name: str
    min_count: int
    before: float
    after: float
    rows: int | None = None

    def __str__(self):
        rows = f", {self.rows:,} rows" if self.rows else ""
        return f"{self.name}{rows} @{self.min_count}, {self.before} and {self.after}"

    def options(self):
        return {
            "min_count": self.min_count,
            "min_before_confidence": self.before,
            "min_after_confidence": self.after,
        }


def ours(workload):
    table, roles = data.load(workload.name, workload.rows)

    def summarise(rules):
        atoms = (
            [(each["attribute"], each["value"], each["value"]) for each in conditions]
            + [tuple(each.values()) for each in changes]
            for conditions, changes in rules["conditions", "changes"].iter_rows()
        )
        return _answer(zip(atoms, rules["before_hits"], rules["after_hits"], strict=True))

    table = table.to_pandas() if workload.name.endswith("pandas") else table
    return lambda: ow.action_rules(table, **roles, **workload.options()).table, summarise


def peer(workload):
    table, roles = data.load(workload.name, workload.rows)
    frame = table.to_pandas()

    def summarise(output):
        def atoms(rule):
            sides = (
                dict(output.column_values[item] for item in rule[side]["itemset"])
                for side in ("undesired", "desired")
            )
            before, after = sides
            return [(name, before[name], after[name]) for name in before]

        return _answer(
            (atoms(rule), rule["undesired"]["support"], rule["desired"]["support"])
            for rule in output.action_rules
        )

    return lambda: fit_peer(frame, roles, *workload[1:4]), summarise


def fit_peer(frame, roles, min_count, before, after):
    from action_rules import ActionRules

    miner = ActionRules(0, 1, min_count, before, min_count, after)
    names = ["stable", "flexible", "target", "undesired", "desired"]
    miner.fit(frame, *(roles[name] for name in names))
    return miner.get_rules()


def _answer(rules):
    """The number of rules, and a checksum of their atoms and counts that ignores their order."""
    texts = [repr((sorted(atoms), int(before), int(after))) for atoms, before, after in rules]
    return len(texts), sum(crc32(text.encode()) for text in texts)


def our_advice(workload, customers, most):
    """Advice from the workload's 10,000 best rules, for a table of customers like its rows."""
    table, roles = data.load(workload.name, workload.rows)
    rules = ow.action_rules(table, **roles, **workload.options(), top=10_000)
    assert len(rules) == 10_000
    others = data.load(workload.name, customers)[0].drop(roles["target"]).with_row_index("customer")
    return lambda: rules.advise(others, id="customer", n=most).table, len


def our_mining(workload, **options):
    table, roles = data.load(workload.name, workload.rows)
    return lambda: ow.action_rules(table, **roles, **workload.options(), **options).table, len
