"""Not a matter of speed: how near the adjusted effects and the risks come to the truth."""

import numpy as np
import polars as pl

import orework as ow
from benchmarks.actions import data
from benchmarks.actions.confounded import DESIGNS, GIFT, generate
from benchmarks.report import print_header, print_row, print_target
from benchmarks.timing import public_data

PLACEBO_RUNS, EFFECT_RUNS, REAL_RUNS, EFFECT = 60, 20, 20, 0.1
TELCO = {"target": "Churn", "undesired": "Yes", "desired": "No"}
TELCO_STABLE = ["tenure", "InternetService", "Contract"]
TELCO_CHANGES = [
    "DeviceProtection",
    "OnlineBackup",
    "OnlineSecurity",
    "TechSupport",
    "StreamingTV",
    "PaperlessBilling",
]


def _placebo_run(design, seed):
    """Whether any rule changes a useless gift, and its raw effect."""
    table, roles, _ = generate(design, 0, 1000 + seed)
    is_fooled = ow.action_rules(table, **roles).table["rule"].str.contains("gift: ").any()
    stays = table.group_by("gift").agg((pl.col("left") == "no").mean()).sort("gift")["left"]
    return is_fooled, stays[1] - stays[0]


def _effect_run(design, seed):
    """The estimate of a true effect if it is found, and the share of intervals that cover it."""
    table, roles, _ = generate(design, EFFECT, 2000 + seed)
    found = ow.action_rules(table, **roles).table.filter(rule=GIFT)["adjusted_effect"]
    every = ow.action_rules(table, **roles, min_confidence=0, max_size=2, min_count=50).table
    every = every.filter(pl.col("rule").str.contains(f"^{GIFT}( if|$)")).drop_nulls("adjusted_low")
    covered = ((every["adjusted_low"] <= EFFECT) & (every["adjusted_high"] >= EFFECT)).mean()
    return found.item() if len(found) else np.nan, covered


def _print_runs(name, placebos, effects):
    (fooled, raw), (found, covered) = np.mean(placebos, axis=0), np.transpose(effects)
    shares = fooled, np.isfinite(found).mean(), (abs(found - EFFECT) <= 0.03).mean(), covered.mean()
    placebo, power, near, coverage = (f"{share:.1%}" for share in shares)
    mean = f"{100 * np.nanmean(found):.1f}"
    print_row(name, f"{100 * raw:.0f}", placebo, power, mean, near, coverage)
    return shares


def simulation():
    titles = "Placebo's raw effect", "Placebo reported", "10 points found", "Mean", "Within 3"
    print_header("Confounding", *titles, "Covered")
    placebos, effects = [], []
    for design in DESIGNS:
        placebos += [_placebo_run(design, seed) for seed in range(PLACEBO_RUNS)]
        effects += [_effect_run(design, seed) for seed in range(EFFECT_RUNS)]
        _print_runs(design, placebos[-PLACEBO_RUNS:], effects[-EFFECT_RUNS:])
    fooled, _, near, covered = _print_runs("all", placebos, effects)
    print_target(f"A placebo is reported in {fooled:.1%} of runs. Target 5%", fooled <= 0.05)
    print_target(f"A true effect is found and measured within 3 points in {near:.1%}", near >= 0.95)
    print_target(f"Intervals cover {covered:.1%}. Target about 95%", 0.93 < covered < 0.97)


def _real_tables():
    """Each table, its outcomes, and its other columns, of which the first two are stable."""
    if (folder := public_data()) is None:
        return
    telco = pl.read_csv(folder / "decisions" / "Telco-Customer-Churn.csv", null_values=" ")
    names = ["Contract", "tenure"]
    yield "Telco", telco, TELCO, names + telco.drop("customerID", "Churn", *names).columns
    names = data.ADULT_NAMES.split()
    adult = pl.read_csv(folder / "decisions" / "adult.csv.gz", has_header=False, new_columns=names)
    adult = adult.select(pl.all().cast(pl.String).str.strip_chars()).drop_nulls()
    adult = adult.with_columns(pl.col("age", "years", "gain", "loss", "hours").cast(pl.Int64))
    goal = {"target": "income", "undesired": "<=50K", "desired": ">50K"}
    yield "Adult", adult, goal, [name for name in names[:-1] if name != "weight"]
    cars = pl.read_csv(folder / "customers" / "datacar.csv.gz", infer_schema_length=None)
    names = ["area", "agecat", "veh_value", "exposure", "veh_body", "veh_age", "gender"]
    yield "Motor policies", cars, {"target": "clm", "undesired": "1", "desired": "0"}, names


def _boosted_risk(table, goal, names):
    """The two halves of a table, and the second's risks by gradient boosting on the first."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    table = table.sample(fraction=1, shuffle=True, seed=0)
    features = table.select(names).with_columns(pl.col(pl.String).rank("dense")).to_numpy()
    is_bad = (table[goal["target"]].cast(pl.String) == goal["undesired"]).to_numpy()
    half, is_text = len(table) // 2, [table.schema[name] == pl.String for name in names]
    model = HistGradientBoostingClassifier(
        categorical_features=is_text, early_stopping=True, random_state=0
    )
    risks = model.fit(features[:half], is_bad[:half]).predict_proba(features[half:])[:, 1]
    return table[:half], table[half:], is_bad[half:], risks


def placebo():
    """A useless gift for real customers, mostly those whom gradient boosting finds safe."""
    titles = "Raw effect", "Reported, raw", "Adjusted effect", "Reported", "Shuffled outcome"
    print_header(f"Table, {REAL_RUNS} runs", *titles)
    for name, table, goal, names in _real_tables():
        _, table, _, risks = _boosted_risk(table, goal, names)
        chances = 0.85 - 0.7 * risks.argsort().argsort() / len(risks)
        roles, found = goal | {"stable": names[:2], "flexible": "gift"}, []
        for seed in range(REAL_RUNS):
            gifts = np.where(np.random.default_rng(seed).random(len(table)) < chances, "yes", "no")
            rows = table.with_columns(gift=gifts)
            every = ow.action_rules(rows, **roles, control=names, min_confidence=0, max_size=1)
            raw, adjusted = every.table.filter(rule=GIFT)["effect", "adjusted_effect"].row(0)
            shuffled = rows.with_columns(pl.col(goal["target"]).shuffle(seed))
            calls = [
                (rows, {"adjust": False}),
                (rows, {"control": names}),
                (shuffled, {"control": names}),
            ]
            fooled = [len(ow.action_rules(each, **roles, **more)) > 0 for each, more in calls]
            found.append((raw, adjusted, *fooled))
        raw, adjusted, *fooled = np.mean(found, axis=0)
        shares = [f"{share:.0%}" for share in fooled]
        print_row(name, f"{100 * raw:.1f}", shares[0], f"{100 * adjusted:.1f}", *shares[1:])


def risk():
    """Risks for the half of each table that the rules were not mined from."""
    from sklearn.metrics import brier_score_loss, roc_auc_score

    titles = "Mean risk", "Undesired", "Worst fifth's gap", "AUC", "Boosting's", "Brier score"
    print_header("Table", *titles, "Boosting's", "The base rate's")
    for name, table, goal, names in _real_tables():
        first, second, is_bad, boosted = _boosted_risk(table, goal, names)
        rules = ow.action_rules(first, **goal, flexible=names[0], control=names)
        risks = rules.advise(second).table["risk"].to_numpy()
        gap = max(abs((risks - is_bad)[rows].mean()) for rows in np.array_split(risks.argsort(), 5))
        areas = [roc_auc_score(is_bad, each) for each in (risks, boosted)]
        errors = [*(brier_score_loss(is_bad, each) for each in (risks, boosted)), is_bad.var()]
        cells = [f"{each:.3f}" for each in (risks.mean(), is_bad.mean(), gap, *areas)]
        print_row(name, *cells, *(f"{each:.4f}" for each in errors))


def _standardised(table, name):
    """By logistic regression, the change's mean effect on the customers who lack it."""
    from sklearn.linear_model import LogisticRegression

    def features(rows):
        words = [
            (pl.col(at) == each).alias(f"{at} {each}")
            for at in [name, *TELCO_STABLE[1:]]
            for each in table[at].unique().sort()
        ]
        return rows.select(
            pl.col("tenure") / 12, pl.col("tenure").log1p().alias("log"), *words
        ).to_numpy()

    model = LogisticRegression(C=1e4, max_iter=1000).fit(features(table), table["Churn"] == "No")
    before = table.filter(pl.col(name) == "No")
    after = before.with_columns(pl.lit("Yes").alias(name))
    return np.mean(model.predict_proba(features(after)) - model.predict_proba(features(before)), 0)[
        1
    ]


def _double_ml(table, name):
    """The partially linear model, with gradient boosting for both regressions and five folds."""
    from sklearn.ensemble import GradientBoostingRegressor
    from sklearn.model_selection import cross_val_predict

    table = table.filter(pl.col(name).is_in(["No", "Yes"]))
    features = table.select(TELCO_STABLE).to_dummies(TELCO_STABLE[1:]).to_numpy()
    change, outcome = (
        target - cross_val_predict(GradientBoostingRegressor(n_estimators=60), features, target)
        for target in table.select(pl.col(name) == "Yes", pl.col("Churn") == "No").to_numpy().T
        * 1.0
    )
    return change @ outcome / (change @ change)


def telco():
    if (folder := public_data()) is None:
        return
    table, agrees = pl.read_csv(folder / "decisions" / "Telco-Customer-Churn.csv"), True
    print_header("No -> Yes", "Raw", "Adjusted", "95% interval", "Logistic regression", "Double ML")
    for name in TELCO_CHANGES:
        rules = ow.action_rules(
            table, **TELCO, stable=TELCO_STABLE, flexible=name, min_confidence=0
        )
        rule = rules.table.filter(rule=f"{name}: No -> Yes")
        found = rule["effect", "adjusted_effect", "adjusted_low", "adjusted_high"].row(0)
        peers = _standardised(table, name), _double_ml(table, name)
        agrees &= all(found[2] <= peer <= found[3] for peer in peers)
        raw, adjusted, low, high, *others = (f"{100 * each:.1f}" for each in (*found, *peers))
        print_row(name, raw, adjusted, f"{low} to {high}", *others)
    print_target("Both peers lie within every interval", agrees)
