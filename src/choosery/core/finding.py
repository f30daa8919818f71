"""The verdict on one published claim."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    claim: str
    held: bool | None
    """None if the evidence is inconclusive, or the claim cannot be recomputed."""
    evidence: str

    @property
    def verdict(self) -> str:
        return {True: "Held", False: "Not held", None: "Inconclusive"}[self.held]
