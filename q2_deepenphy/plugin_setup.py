"""Registration with QIIME 2. Nothing here may import torch or numba: every ``qiime`` command loads it."""

from q2_types.feature_table import BIOMV210DirFmt, FeatureTable
from qiime2.plugin import Citations, Plugin

from . import __version__
from .actions import evaluate, explain, fit, folds, pages, pipelines, predict, tables, transfer
from .actions.fold_results import register_fold_results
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
register_fold_results(plugin)

for module in pipelines, fit, predict, transfer, explain, evaluate, pages, tables, folds:
    register(plugin, module, citations)
