"""Other predictors, each set up as a careful user would, on the same samples and covariates as ours."""

from . import learners
from .popphy import popphy_cnn
from .split import ClassSplit, NumberSplit

__all__ = ["BASELINES", "ClassSplit", "NumberSplit"]

BASELINES = {
    "random-forest": learners.random_forest,
    "ridge": learners.ridge,
    "covariates": learners.covariates_alone,
    "gradient-boosting": learners.gradient_boosting,
    "lasso": learners.lasso,
    "mlp": learners.mlp,
    "popphy-cnn": popphy_cnn,
}
