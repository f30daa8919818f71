"""Do fits of simulated respondents scatter as the analytic power calculation says?

python -m validation.power [REPLICATIONS]
"""

import sys
from pathlib import Path

import pandas as pd

from choosery import Study, load_study, power_analysis


def agreement(study: Study, people: int, replications: int, method: str) -> pd.DataFrame:
    result = power_analysis(study, people=[people], replications=replications, method=method, threads=1)
    assert result.simulated is not None
    expected, simulated = result.expected.loc[people], result.simulated.loc[people]
    return pd.DataFrame(
        {
            "sd / analytic": simulated["sd"] / expected["se"],
            "se / analytic": simulated["se"] / expected["se"],
            "power": simulated["power"],
            "analytic power": expected["power"],
        }
    )


if __name__ == "__main__":
    health = load_study(Path(__file__).parents[1] / "examples" / "health.toml")
    print(agreement(health, 300, int(sys.argv[1]) if sys.argv[1:] else 50, "hb").round(2))
