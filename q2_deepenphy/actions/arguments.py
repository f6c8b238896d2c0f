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
from ..evaluation.baseline_names import CHOICES
from ..model.options import CHOICES as OPTION_CHOICES
from ..model.options import WHOLE_RANGES
from .types import Attribution, Importance

Argument = tuple[Any, str]

_COLUMN = MetadataColumn[Categorical | Numeric]
_SHARE = Float % Range(0, 1, inclusive_start=False)
_PRESET = " Follows the preset unless set."


def _whole(name: str) -> Any:
    return Int % Range(*WHOLE_RANGES[name], inclusive_end=True)


ARTIFACTS: dict[str, Argument] = {
    "table": (
        FeatureTable[Frequency | RelativeFrequency],
        "Counts or relative frequencies. Do not rarefy or transform them.",
    ),
    "phylogeny": (Phylogeny[Rooted], "A tree with branch lengths whose tips include the table's features."),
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
    "assignments": (ImmutableMetadata, "Each sample's test fold, and the run's seed."),
    "fold_result": (ImmutableMetadata, "Every model's predictions for the fold's samples."),
    "fold_results": (List[ImmutableMetadata], "Outputs of predict-fold, to compare with their baselines."),
    "permutation_score": (ImmutableMetadata, "The cross-validated ROC-AUC or R-squared."),
    "permutation_scores": (List[ImmutableMetadata], "Outputs of score-permutation, for a p-value."),
}

PARAMETERS: dict[str, Argument] = {
    "metadata": (_COLUMN, "The outcome to predict. Samples where it is blank or missing are left out."),
    "truth": (_COLUMN, "The true outcome."),
    "groups": (
        _COLUMN,
        "What makes samples related, such as subject, family or cage. A group is never split between training "
        "and testing. Without this, repeated samples make a model look better than it is.",
    ),
    "covariates": (Metadata, "Host variables, such as age, sex or site, that the model reads beside the microbiome."),
    "covariate_columns": (List[Str], "The columns of the covariates file to use. All of them by default."),
    "preset": (
        Str % Choices(OPTION_CHOICES["preset"]),
        "'auto' adapts to the cohort's size and calibrates its predictions. 'paper' is the published method.",
    ),
    "class_weight": (
        Str % Choices(OPTION_CHOICES["class_weight"]),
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
    "n_jobs": (Threads, "Threads to use; 0 or 'auto' for all cores. Results do not depend on it."),
    "device": (Str % Choices(DEVICES), "Where to compute. 'auto' is the CPU; 'cuda' is a GPU."),
    "unit_lengths": (Bool, "Count every branch as 1, for a tree without branch lengths."),
    "bandwidths": (
        List[Float % Range(0, None, inclusive_start=False)],
        "Widths of the bands that the tree is cut into, in units of branch length: one network for each." + _PRESET,
    ),
    "width": (_whole("width"), "Units in each clade's MLP." + _PRESET),
    "n_layers": (_whole("n_layers"), "Layers in each clade's MLP." + _PRESET),
    "epochs": (_whole("epochs"), "Passes over the training samples." + _PRESET),
    "batch_size": (_whole("batch_size"), "Samples in each training step." + _PRESET),
    "learning_rate": (Float % Range(0, None, inclusive_start=False), "Adam's peak learning rate." + _PRESET),
    "l1": (Float % Range(0, None), "The L1 penalty on weights." + _PRESET),
    "l2": (Float % Range(0, None), "The L2 penalty on weights." + _PRESET),
    "transform": (
        Str % Choices(OPTION_CHOICES["transform"]),
        "What the networks read: the abundance of each feature and clade, or centred log ratios." + _PRESET,
    ),
    "n_trees": (_whole("n_trees"), "Boosted trees that 'auto' adds to the networks; 0 for none." + _PRESET),
    "folds": (_COLUMN, "Your own test folds, such as the study, in place of cv. Samples left blank only train."),
    "cv": (Int % Range(2, 1000, inclusive_end=True), "The number of cross-validation folds."),
    "test_size": (_SHARE, "Test once, on this share of the samples, in place of cv."),
    "baselines": (
        List[Str % Choices(CHOICES)],
        "Other models to test on the same folds. By default random-forest, ridge and, if given, covariates alone.",
    ),
    "permutations": (
        Int % Range(0, 10_000, inclusive_end=True),
        "Label permutations for a p-value; 99 can reach 0.01. Each repeats the cross-validation.",
    ),
    "confidence": (_SHARE, "The share of samples whose true value should lie inside their interval."),
    "skip_empty_samples": (Bool, "Leave out samples with no reads on the model's features, instead of stopping."),
    "target_class": (Str, "The class whose probability is explained. By default the model's positive class."),
    "level": (Int % Range(1, None), "The taxonomic level to sum at: usually 6 for genus and 7 for species."),
    "top": (Int % Range(1, 50, inclusive_end=True), "How many clades to name."),
    "sample": (Str, "The sample to draw on its own. By default the one furthest from average."),
    "task": (Str % Choices("classification", "regression"), "Whether the outcome is a class or a number."),
    "fold": (Str, "The fold to test."),
    "permutation": (Int % Range(1, None), "Which permutation to run."),
    "settings": (Str, "The model's settings as a JSON object, named as in fit-classifier."),
}

CLASSIFIER = {
    "sample_estimator": (SampleEstimator[Classifier], "A classifier trained by this plugin."),
    "predictions": (SampleData[ClassifierPredictions], "Each sample's most probable class."),
}
REGRESSOR = {
    "sample_estimator": (SampleEstimator[Regressor], "A regressor trained by this plugin."),
    "predictions": (SampleData[RegressorPredictions], "Each sample's predicted value."),
}
