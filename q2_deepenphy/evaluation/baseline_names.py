"""The baselines' names, apart from their code so that the plugin loads quickly."""

from collections.abc import Sequence
from typing import Literal

from ..notes import some

OURS = "DeepEn-Phy"
TITLES = {
    "random-forest": "Random forest",
    "ridge": "Ridge",
    "covariates": "Covariates alone",
    "gradient-boosting": "Gradient boosting",
    "lasso": "LASSO",
    "mlp": "Plain MLP",
    "popphy-cnn": "PopPhy-CNN",
    "shuffled-tree": "DeepEn-Phy, shuffled tree",
}
PRIOR, WITHOUT_PRIOR = "Prior alone", "DeepEn-Phy without the prior"
WITHOUT_PANEL = "DeepEn-Phy on all features"

Role = Literal["rival", "covariates", "prior", "without-prior", "without-panel", "depth", "subgroups"]
ROLES: dict[str, Role] = {
    TITLES["covariates"]: "covariates",
    PRIOR: "prior",
    WITHOUT_PRIOR: "without-prior",
    WITHOUT_PANEL: "without-panel",
}
"""What a comparison is for. Any other trained baseline is a rival way to read the microbiome."""

CHOICES = [*TITLES, "all", "none"]


def choose_baselines(names: Sequence[str] | None, *, classify: bool, has_covariates: bool) -> list[str]:
    """The cheap ones by default. ``all`` and the default take only those that apply."""
    impossible = {"popphy-cnn": not classify and "classes", "covariates": not has_covariates and "covariates"}
    possible = [name for name in TITLES if not impossible.get(name)]
    if names is None:
        return [name for name in possible if name in ("random-forest", "ridge", "covariates")]
    if "none" in names and len(set(names)) > 1:
        raise ValueError(f"The baselines {some(names)} contradict each other: give 'none' alone.")
    for name in names:
        if need := impossible.get(name):
            raise ValueError(f"The baseline {name!r} needs {need}, and this run has none. Leave it out.")
    return [name for name in possible if name in names or "all" in names]


def cost_of(baseline: str) -> float:
    """About how long a baseline takes, in fits of our model."""
    return {"random-forest": 0.4, "ridge": 0.1, "covariates": 0.01}.get(baseline, 1)
