"""The classes, or the thirds of a number, by which a model keeps its training samples' averages."""

from dataclasses import dataclass

import numpy as np

from ..features.evidence import MIN_SAMPLES, Evidence
from ..model.ensemble import Model


@dataclass(frozen=True, eq=False)
class Stratum:
    """One ``row`` of the ``evidence``, with ``size`` samples. ``level`` is a number's mean in it."""

    evidence: Evidence
    row: int
    name: str
    size: int
    level: float | None

    @property
    def prevalence_column(self) -> str:
        return f"prevalence in {self.name}"

    @property
    def abundance_column(self) -> str:
        return f"abundance in {self.name}"

    @property
    def title(self) -> str:
        return self.name + (f" (n = {self.size:,})" if self.level is None else f" (mean {self.level:,.3g})")

    def columns(self, nodes: np.ndarray) -> dict[str, np.ndarray]:
        """How often each of ``nodes`` is found, and its typical share of reads there."""
        at, evidence = np.searchsorted(self.evidence.nodes, nodes), self.evidence
        return {
            self.prevalence_column: evidence.prevalence[self.row, at].astype(float),
            self.abundance_column: evidence.typical[self.row, at].astype(float),
        }


def strata_of(model: Model, first: str | None = None) -> list[Stratum]:
    """Those with enough samples, led by the class ``first`` or the highest third. A model of format 1 has none."""
    if (evidence := model.evidence) is None:
        return []
    labels = model.objective.labels
    names = labels or ["lowest third", "middle third", "highest third"]
    strata = [
        Stratum(evidence, row, name, int(evidence.sizes[row]), None if labels else float(evidence.levels[row]))
        for row, name in enumerate(names)
        if evidence.sizes[row] >= MIN_SAMPLES
    ]
    return sorted(strata, key=lambda stratum: stratum.name != first) if labels else strata[::-1]
