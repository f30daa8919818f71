"""Writes a nested logit's fit beside it. Run it with release 0.1.0, after ``write.py``."""

import json
import lzma
from pathlib import Path

import pandas as pd

import choosery

HERE = Path(__file__).parent
LABELS = ["cup", "mug", "pot"]
STUDY = choosery.Study.from_dict(
    {
        "attributes": {"price": {"levels": [1, 2, 4]}, "leaf": {"levels": ["green", "white"]}},
        "design": {"alternatives": LABELS},
        "model": {"constants": ["mug", "pot"], "nests": {"single": ["cup", "mug"]}},
    }
)

answers = pd.read_csv(HERE / "answers.csv").replace({"alternative": dict(enumerate(LABELS, 1))})
fit = choosery.fit(STUDY, answers, "logit")
file = choosery.save(fit, HERE / "nested.nc")
file.with_suffix(".nc.xz").write_bytes(lzma.compress(file.read_bytes()))
file.unlink()
shown = answers[["task", "alternative", "price", "leaf"]][:6]
reported = {
    "parameters": fit.parameters.to_dict("index"),
    "nests": fit.tables["Nests"].to_dict("index"),
    "shown": shown.to_dict("list"),
    "shares": choosery.predict(fit, shown)["share"].tolist(),
}
(HERE / "nested.json").write_text(json.dumps(reported, indent=1))
