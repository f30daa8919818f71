"""Are default fits right on ordinary studies? ``python -m validation.grid [--studies N] [--out FILE]``.

Each study of `validation.grid.studies` is fitted by `choosery.fit` with no option. A line of JSON for each
goes to ``--out``, and a run goes on from the lines that are there.
"""

import argparse
import json
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from validation.grid import further
from validation.grid.scoring import by_family, overall, trial


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=300)
    parser.add_argument(
        "--further", action="store_true", help="the further models, in place of the main grid"
    )
    parser.add_argument("--out", type=Path)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    options.out = options.out or Path(".cache/further.jsonl" if options.further else ".cache/grid.jsonl")
    options.out.parent.mkdir(parents=True, exist_ok=True)
    options.out.touch()
    rows = [json.loads(line) for line in options.out.read_text().splitlines()]
    left = sorted(set(range(options.studies)) - {row["seed"] for row in rows})
    for row in Parallel(options.jobs, return_as="generator_unordered", batch_size=1)(
        map(delayed(further.trial if options.further else trial), left)
    ):
        rows.append(row)
        with options.out.open("a") as file:
            print(json.dumps(row), file=file)
    table = pd.DataFrame(rows).query("seed < @options.studies")
    families = by_family(table, further.FACTORS) if options.further else by_family(table)
    print(overall(table).round(3).to_string(), families.round(3).to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
