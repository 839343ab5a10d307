"""What was done to the data, as one line and as a result's attributes."""

from dataclasses import dataclass, field
from typing import Any

from ..core.naming import count, quoted
from .covariates import Covariates
from .labels import FROM_NAMES, NEAR_COPIES


@dataclass
class Record:
    counts: str | None = None  # The form that they came in.
    hidden_depth: bool = False
    rare: list[str] = field(default_factory=list)
    fewest_detections: int = 0
    failed: list[str] = field(default_factory=list)
    unassigned: int = 0
    unmatched: int = 0  # Perturbed cells with no control in their stratum.
    test: str = ""  # What a test of single cells compares.
    replicates: tuple[str, int, int] | None = None  # By what, from and to how many.
    used: list[str] = field(default_factory=list)
    unused: dict[str, str] = field(default_factory=dict)  # With the reason for each.

    def took(self, covariates: Covariates) -> None:
        self.used, self.unused = covariates.used, self.unused | covariates.unused
        for name in FROM_NAMES, NEAR_COPIES:
            self.unused.pop(name, None)

    @property
    def attrs(self) -> dict[str, Any]:
        depth = "depth" if self.hidden_depth else "none"
        return {
            "preparation": str(self),
            "normalization": "counts" if self.counts else depth,
            "covariates": self.used,
            "replicates": self.replicates[0] if self.replicates else "",
            "unused_labels": list(self.unused),
            "rare_genes": self.rare,
            "failed_samples": self.failed,
        }

    def __str__(self) -> str:
        said, left = [self.test] * bool(self.test), []
        if self.counts:
            said.append(f"Took the values as {self.counts}, and corrected for depth.")
        if self.hidden_depth:
            said.append("Corrected for depth, which nearly every gene follows.")
        if self.rare:
            seen = count(self.fewest_detections, "sample")
            left.append(f"{count(len(self.rare), 'gene')} seen in fewer than {seen}")
        if self.unassigned:
            left.append(f"{count(self.unassigned, 'cell')} with no guide, or several")
        if self.unmatched:
            left.append(
                f"{count(self.unmatched, 'cell')} with no control of their kind"
            )
        if self.failed:
            failed = count(len(self.failed), "failed sample")
            left.append(f"{failed} ({quoted(self.failed)})")
        if left:
            said.append(f"Left out {' and '.join(left)}.")
        if self.replicates:
            by, before, after = self.replicates
            said.append(f"Averaged {before:,} samples into {after:,}, by {by!r}.")
        if self.used:
            said.append(f"Covariates: {', '.join(map(repr, self.used))}.")
        reasons: dict[str, list[str]] = {}
        for name, reason in self.unused.items():
            reasons.setdefault(reason, []).append(repr(name))
        if reasons:
            parts = (f"{', '.join(names)} ({why})" for why, names in reasons.items())
            said.append(f"Not used as covariates: {'; '.join(parts)}.")
        return " ".join(said)
