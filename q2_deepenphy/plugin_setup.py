"""Registration with QIIME 2. Nothing here may import torch or numba: every ``qiime`` command loads it."""

from q2_sample_classifier import Classifier, ClassifierPredictions, Regressor, RegressorPredictions, SampleEstimator
from q2_types.feature_table import BIOMV210DirFmt, FeatureTable, Frequency, RelativeFrequency
from q2_types.sample_data import SampleData
from qiime2.plugin import Citations, Plugin, TypeMatch, Visualization

from . import __version__
from .actions import apply, collapse, fit, folds, pipelines, visualizers
from .actions.registration import register
from .actions.types import Attribution

citations = Citations.load("citations.bib", package="q2_deepenphy")

plugin = Plugin(
    name="deepenphy",
    version=__version__,
    website="https://doi.org/10.1109/BIBM52615.2021.9669654",
    package="q2_deepenphy",
    citations=[citations["ling2021deepenphy"]],
    short_description="Predict host outcomes from a microbiome and its phylogeny.",
    description=(
        "Predict a host's outcome, such as disease, BMI or age, from a feature table and a rooted tree, and "
        "name the clades behind it. Start with classify-samples or regress-samples."
    ),
)
plugin.register_semantic_types(Attribution)
plugin.register_artifact_class(
    FeatureTable[Attribution], BIOMV210DirFmt, description="Each feature's signed share of each sample's prediction."
)

CLASSIFIER = {
    "sample_estimator": (SampleEstimator[Classifier], "A classifier trained by this plugin."),
    "predictions": (SampleData[ClassifierPredictions], "Each sample's most probable class."),
}
REGRESSOR = {
    "sample_estimator": (SampleEstimator[Regressor], "A regressor trained by this plugin."),
    "predictions": (SampleData[RegressorPredictions], "Each sample's predicted value."),
}
REPORTS = {
    "accuracy_results": (Visualization, "How well held-out samples were predicted, beside the baselines."),
    "model_summary": (Visualization, "The final model's card, with all that was left out or repaired."),
}
CROSS_VALIDATION = (
    "Each sample is predicted by a model that saw neither it nor its group, and so are baselines such as a "
    "random forest. A final model is then trained on all samples. Give groups if any samples are related."
)
FIT = (
    "The tree is cut into bands, each clade gets a small neural network, and these are wired from tips to root. "
    "This trains on all samples and does not measure accuracy: for that, use"
)
STEP = "A step of classify-samples and regress-samples, which call it for you."

register(
    plugin.pipelines,
    pipelines.classify_samples,
    "Test whether the microbiome predicts a class, and train a model.",
    CROSS_VALIDATION,
    "sample_estimator feature_importance predictions probabilities accuracy_results model_summary",
    **CLASSIFIER,
    **REPORTS,
)
register(
    plugin.pipelines,
    pipelines.regress_samples,
    "Test whether the microbiome predicts a number, and train a model.",
    CROSS_VALIDATION,
    "sample_estimator feature_importance predictions intervals accuracy_results model_summary",
    **REGRESSOR,
    **REPORTS,
)
register(
    plugin.methods,
    fit.fit_classifier,
    "Train a model of a class, such as disease status.",
    f"{FIT} classify-samples.",
    "sample_estimator feature_importance",
    **CLASSIFIER,
)
register(
    plugin.methods,
    fit.fit_regressor,
    "Train a model of a number, such as BMI or age.",
    f"{FIT} regress-samples.",
    "sample_estimator feature_importance",
    **REGRESSOR,
)
register(
    plugin.methods,
    apply.predict_classification,
    "Predict the class of new samples.",
    "Features are matched by id. Each sample is predicted on its own, with a probability for each class.",
    "predictions probabilities",
    **CLASSIFIER,
)
register(
    plugin.methods,
    apply.predict_regression,
    "Predict a number for new samples.",
    "Features are matched by id. Each sample is predicted on its own, with a conformal interval.",
    "predictions intervals",
    **REGRESSOR,
)
register(
    plugin.methods,
    apply.explain,
    "Find the microbes and clades behind predictions.",
    "Split each sample's prediction among its features and covariates with DeepLIFT, and rank the tree's clades "
    "by their features' summed shares. The taxonomy names them. Draw the result with plot-clades.",
    "attributions clades",
    cite=[citations["shrikumar2017deeplift"]],
)
register(
    plugin.methods,
    apply.encode,
    "Describe samples as the model sees them.",
    "The values that enter each network's root, for other models or for ordination. They were learned from the "
    "outcome, so training samples separate by it even where there is no real signal.",
    "encodings",
)
Content = TypeMatch([Frequency, RelativeFrequency])
register(
    plugin.methods,
    collapse.collapse,
    "Sum features by taxon, and make the matching tree.",
    "The table is the one that `qiime taxa collapse` gives. Each taxon takes the tip of its most abundant feature.",
    "collapsed_table collapsed_phylogeny",
    table=(FeatureTable[Content], "The table to collapse."),
    collapsed_table=(FeatureTable[Content], "The table with one feature for each taxon."),
)
register(plugin.methods, folds.assign_folds, "Check the inputs and assign samples to folds.", STEP, "assignments")
register(plugin.methods, folds.predict_fold, "Train on all folds but one, and predict that one.", STEP, "fold_result")
register(plugin.methods, folds.score_permutation, "Cross-validate on permuted labels.", STEP, "permutation_score")
register(
    plugin.visualizers,
    visualizers.evaluate_classifier,
    "Score predicted classes against the truth.",
    "Scores with bootstrap intervals and a confusion matrix; with probabilities, also ROC, precision-recall and "
    "calibration curves. Takes any plugin's predictions, which should be for samples that it did not train on.",
    **CLASSIFIER,
)
register(
    plugin.visualizers,
    visualizers.evaluate_regressor,
    "Score predicted numbers against the truth.",
    "Scores with bootstrap intervals, predicted against true values, and residuals. Takes any plugin's "
    "predictions, which should be for samples that it did not train on.",
    **REGRESSOR,
)
register(
    plugin.visualizers,
    visualizers.plot_predictions,
    "Browse predictions and their uncertainty.",
    "A sortable, searchable table of samples. Give a classifier's probabilities or a regressor's intervals.",
)
register(
    plugin.visualizers,
    visualizers.summarize,
    "Show a model's card.",
    "The tree and its bands, each member's size and validation score, learning curves, settings, and all "
    "samples and features that were left out.",
)
register(
    plugin.visualizers,
    visualizers.plot_clades,
    "Draw the clades behind predictions.",
    "The tree coloured by effect, the top clades' attributions across samples, and what pushed any one sample "
    "up and down. Takes the outputs of explain, and the model that was explained.",
)
