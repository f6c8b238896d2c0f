"""The reasons to doubt a sample's prediction, and what the user is told about each."""

from enum import Enum


class Flag(Enum):
    """A sample gets the first that applies. Each value is what the ``flag`` column shows."""

    NO_READS = "no usable reads"
    TRAINING = "training sample"
    RENUMBERED = "renumbered ids"
    UNKNOWN = "mostly unknown features"
    NO_ZEROS = "no zeros"
    FLAT = "presence/absence or transformed"
    FEW_READS = "few reads"
    SPECIES_ONLY = "higher ranks missing"
    FEW_FEATURES = "rare features missing"
    UNLIKE = "unlike the training samples"
    COVARIATE = "unfamiliar covariate"


OK = "ok"

ADVICE = {
    Flag.NO_READS: "They have no reads on microbes that the model knows.",
    Flag.TRAINING: "The model was trained on them, so it is more accurate on them than on new samples.",
    Flag.RENUMBERED: (
        "The features have the model's ids but do not behave like its features, as when another run is numbered from "
        "1 afresh. Match the two runs by their sequences with `qiime deepenphy map-features` (map_features). If "
        "the ids are right, the samples may be from another body site."
    ),
    Flag.UNKNOWN: "Most of their reads lie on features that the model was not trained on.",
    Flag.NO_ZEROS: "They hold every feature, as if a pseudocount had been added. Give the original counts.",
    Flag.FLAT: "Their abundances are far more even than the training samples'. Give the original counts.",
    Flag.FEW_READS: "They have too few reads to show most of their microbes.",
    Flag.SPECIES_ONLY: (
        "In the training samples many reads stopped at a genus or higher, as in Kraken's reports. In these none do, as "
        "in Bracken's or in a table of species only. Profile them as the training samples were, and keep every rank."
    ),
    Flag.FEW_FEATURES: "They hold only a few abundant features. Give the table before rare ones were filtered out.",
    Flag.UNLIKE: (
        "Their microbes are rare in the training samples, as in another body site, with mixed-up ids, or with other "
        "primers if the table was not mapped."
    ),
    Flag.COVARIATE: "A covariate is blank or far outside what the model was trained on.",
}

UNCHECKED = (
    "This model was saved by an earlier release and keeps no description of its training samples. Only unknown "
    "features and low read counts can be checked: not training samples, renumbered ids, transformed or filtered "
    "tables, or another body site. Train it again to check those."
)
