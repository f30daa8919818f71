"""Does complexity improve prediction on Swissmetro, and does it move the value of time?

python -m validation.swissmetro swissmetro.toml swissmetro.csv
"""

import sys

import pandas as pd

import choosery


def main(study_file, answers):
    study = choosery.load_study(study_file).changed(model={"common": ["complexity"]})
    studies = {"without": study.without_complexity(), "with": study}
    values = {}
    for method in "logit", "mixed":
        models = {f"{method}, {name} complexity": (each, method) for name, each in studies.items()}
        for unit in "people", "tasks":
            table = choosery.compare_models(models, answers, hold_out=unit, threads=1)
            print(f"Held-out {unit}", table.round(3).to_string(), sep="\n", end="\n\n", flush=True)
        for name, (each, _) in models.items():
            worth = choosery.willingness_to_pay(choosery.fit(each, answers, method, threads=1))
            # Francs for a minute more, turned into francs for an hour less.
            values[name] = -60 * worth.loc["time", ["median", "high", "low"]].to_numpy()
    print("Value of time, francs an hour")
    print(pd.DataFrame(values, ["median", "low", "high"]).T.astype(float).round(1), end="\n\n")
    print(choosery.complexity_test(study, answers, threads=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
