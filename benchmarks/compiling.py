"""Which kernels a process and its children compile, and whether they had to."""

import json
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Spy:
    log: Path

    @property
    def environment(self) -> dict[str, str]:
        """For the process to be watched."""
        folders = [str(Path(__file__).with_name("spy")), os.environ.get("PYTHONPATH")]
        return {"PYTHONPATH": os.pathsep.join(filter(None, folders)), "CHOOSERY_SPY": str(self.log)}

    @property
    def compiled(self) -> set[str]:
        """The kernels, without the helpers that are compiled into them."""
        return {name for _, name, _ in self._entries("kernel")}

    @property
    def unused(self) -> set[str]:
        return self.compiled - {name for _, name, _ in self._entries("call")}

    @property
    def repeated(self) -> set[str]:
        """The kernels that were compiled for more than one signature."""
        signatures = Counter(name for name, _ in {entry[1:] for entry in self._entries("kernel")})
        return {name for name, count in signatures.items() if count > 1}

    def _entries(self, event: str) -> list[tuple]:
        lines = self.log.read_text(encoding="utf-8").splitlines() if self.log.exists() else []
        return [tuple(rest) for kind, *rest in map(json.loads, lines) if kind == event]
