"""What a user of the peer would write in place of a command: INPUT OUTPUT ROLES THRESHOLDS."""

import json
import sys

import pandas as pd
from action_rules import ActionRules

if __name__ == "__main__":
    source, target = sys.argv[1:3]
    roles, (min_count, before, after) = map(json.loads, sys.argv[3:])
    miner = ActionRules(0, 1, min_count, before, min_count, after)
    names = ["stable", "flexible", "target", "undesired", "desired"]
    miner.fit(pd.read_csv(source), *(roles[name] for name in names))
    pd.DataFrame(json.loads(miner.get_rules().get_export_notation())).to_csv(target, index=False)
