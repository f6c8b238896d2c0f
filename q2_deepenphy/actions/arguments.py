"""The type and help text of the inputs, parameters and outputs that several actions share."""

from typing import Any

from q2_sample_classifier import (
    Classifier,
    ClassifierPredictions,
    Probabilities,
    Regressor,
    RegressorPredictions,
    SampleEstimator,
)
from q2_types.feature_data import FeatureData, Taxonomy
from q2_types.feature_table import FeatureTable, Frequency, RelativeFrequency
from q2_types.metadata import ImmutableMetadata
from q2_types.sample_data import SampleData
from q2_types.tree import Phylogeny, Rooted
from qiime2.plugin import (
    Bool,
    Categorical,
    Choices,
    Float,
    Int,
    List,
    Metadata,
    MetadataColumn,
    Numeric,
    Range,
    Str,
    Threads,
)

from ..compute.devices import DEVICES
from ..model.options import CHOICES, WHOLE_RANGES
from .types import Attribution, Importance

Argument = tuple[Any, str]

_COLUMN = MetadataColumn[Categorical | Numeric]
_SHARE = Float % Range(0, 1, inclusive_start=False)


def _advanced(text: str) -> str:
    return f"Advanced, and best left to the preset: {text}."


def _whole(name: str) -> Any:
    return Int % Range(*WHOLE_RANGES[name], inclusive_end=True)


ARTIFACTS: dict[str, Argument] = {
    "table": (
        FeatureTable[Frequency | RelativeFrequency],
        "Counts or relative frequencies. Do not rarefy or transform them.",
    ),
    "phylogeny": (
        Phylogeny[Rooted],
        "A tree whose tips include the table's features. If you have none, make one with tree-from-taxonomy.",
    ),
    "taxonomy": (FeatureData[Taxonomy], "The features' lineages."),
    "sample_estimator": (SampleEstimator[Classifier | Regressor], "A model trained by this plugin."),
    "prior_estimator": (
        SampleEstimator[Classifier | Regressor],
        "An earlier model of the same outcome, trained on other samples, to build on.",
    ),
    "feature_importance": (FeatureData[Importance], "Each feature's mean absolute attribution."),
    "predictions": (SampleData[ClassifierPredictions | RegressorPredictions], "Each sample's prediction."),
    "probabilities": (SampleData[Probabilities], "Each sample's probability of each class."),
    "intervals": (ImmutableMetadata, "The lower and upper bound of each prediction."),
    "attributions": (
        FeatureTable[Attribution],
        "How far each feature and covariate pushes each sample's prediction up or down, from that of an average "
        "sample: in probability for a classifier, and in the outcome's units for a regressor.",
    ),
    "clades": (ImmutableMetadata, "The clades that matter most: their tips, direction, effect and agreement."),
    "encodings": (ImmutableMetadata, "Each sample's values at the networks' roots."),
    "collapsed_phylogeny": (Phylogeny[Rooted], "The tree with one tip for each taxon."),
}

PARAMETERS: dict[str, Argument] = {
    "metadata": (_COLUMN, "The outcome to predict. Samples where it is blank or missing are left out."),
    "truth": (_COLUMN, "The true outcome."),
    "groups": (
        _COLUMN,
        "GIVE THIS IF ANY SAMPLES ARE RELATED: the column that names each sample's subject, family or cage. A group "
        "is never split between training and testing. Without it, a model looks better than it is.",
    ),
    "covariates": (Metadata, "Host variables, such as age, sex or site, that the model reads beside the microbiome."),
    "covariate_columns": (List[Str], "The columns of the covariates file to use. All of them by default."),
    "preset": (
        Str % Choices(CHOICES["preset"]),
        "'auto' adapts to the cohort's size and calibrates its predictions. 'paper' is the published method.",
    ),
    "class_weight": (
        Str % Choices(CHOICES["class_weight"]),
        "'balanced' treats all classes as equally common, so that a rare one is predicted more often.",
    ),
    "positive_class": (
        Str,
        "The class to detect, which sensitivity, curves and explanations are about. By default the one that is "
        "not called control, healthy, no or the like, and otherwise the rarer one.",
    ),
    "specificity": (
        _SHARE,
        "For two classes: call a sample positive at the threshold that clears this share of the negative "
        "samples, such as 0.95. It is chosen on training samples and stored in the model.",
    ),
    "panel_size": (_whole("panel_size"), "Use only this many taxa or clades, chosen on training samples."),
    "keep_outliers": (
        Bool,
        "Train on an outcome value that dwarfs all the others. By default it is refused, as a likely typing slip "
        "or a code for missing.",
    ),
    "random_state": (Int % Range(0, None), "The same seed gives the same result. A seed that is drawn is recorded."),
    "n_jobs": (
        Threads,
        "Threads to use; 0 or 'auto' for all cores, or all that Slurm or Galaxy allots. Results do not depend on it.",
    ),
    "device": (Str % Choices(DEVICES), "Where to compute. 'auto' is the CPU; 'cuda' is a GPU."),
    "unit_lengths": (Bool, "Count every branch as 1, for a tree without branch lengths."),
    "bandwidths": (
        List[Float % Range(0, None, inclusive_start=False)],
        _advanced("widths of the bands that the tree is cut into, in units of branch length; one network for each"),
    ),
    "width": (_whole("width"), _advanced("how many values each clade's network passes on")),
    "n_layers": (_whole("n_layers"), _advanced("layers in each clade's network")),
    "epochs": (_whole("epochs"), _advanced("passes over the training samples")),
    "batch_size": (_whole("batch_size"), _advanced("samples in each training step")),
    "learning_rate": (
        Float % Range(0, None, inclusive_start=False),
        _advanced("the size of the largest training step"),
    ),
    "l1": (Float % Range(0, None), _advanced("the L1 penalty on the networks' weights")),
    "l2": (Float % Range(0, None), _advanced("the L2 penalty on the networks' weights")),
    "transform": (
        Str % Choices(CHOICES["transform"]),
        _advanced("whether the networks read the abundance of each feature and clade, or centred log ratios"),
    ),
    "n_trees": (_whole("n_trees"), _advanced("boosted trees that 'auto' adds to the networks; 0 for none")),
    "confidence": (_SHARE, "The share of samples whose true value should lie inside their interval."),
    "skip_empty_samples": (Bool, "Leave out samples with no reads on the model's features, instead of stopping."),
    "target_class": (Str, "The class whose probability is explained. By default the model's positive class."),
    "level": (Int % Range(1, None), "The taxonomic level to sum at: usually 6 for genus and 7 for species."),
    "sample": (Str, "The sample to show first. By default the one furthest from average."),
}

CLASSIFIER = {
    "sample_estimator": (SampleEstimator[Classifier], "A classifier trained by this plugin."),
    "predictions": (SampleData[ClassifierPredictions], "Each sample's most probable class."),
}
REGRESSOR = {
    "sample_estimator": (SampleEstimator[Regressor], "A regressor trained by this plugin."),
    "predictions": (SampleData[RegressorPredictions], "Each sample's predicted value."),
}
