import os
import shutil
import subprocess
import sys
from pathlib import Path

import choosery

PROBE = """
from choosery.kernels.compile import kernel
from choosery.kernels.inner import answer

@kernel
def outer():
    return answer()
"""
INNER = "from choosery.kernels.compile import inlined\n\n@inlined\ndef answer():\n    return {}\n"
ASK = "from choosery.kernels.probe import outer; print(outer(), sum(outer.stats.cache_hits.values()))"


def test_the_cache_follows_helpers_in_other_files_and_may_be_unwritable(tmp_path):
    package = shutil.copytree(Path(choosery.__file__).parent, tmp_path / "choosery")
    (package / "kernels" / "probe.py").write_text(PROBE)

    def ask(answer, cache):
        (package / "kernels" / "inner.py").write_text(INNER.format(answer))
        environment = os.environ | {"CHOOSERY_CACHE": str(cache)}
        asked = [sys.executable, "-B", "-c", ASK]
        return subprocess.check_output(asked, cwd=tmp_path, env=environment, text=True).split()

    assert ask(1, tmp_path / "cache") == ["1", "0"]
    assert ask(1, tmp_path / "cache") == ["1", "1"]
    assert ask(2, tmp_path / "cache") == ["2", "0"]
    assert ask(3, package / "errors.py" / "not a folder") == ["3", "0"]
