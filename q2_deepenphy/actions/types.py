"""The plugin's one semantic type, and a stock one whose home depends on the QIIME 2 release."""

import q2_sample_classifier
from q2_types import feature_data
from q2_types.feature_table import FeatureTable
from qiime2.plugin import SemanticType

Importance = (feature_data if hasattr(feature_data, "Importance") else q2_sample_classifier).Importance

# No stock feature table may be negative, and QIIME 2 needs a minute to check 7 million metadata cells.
Attribution = SemanticType("Attribution", variant_of=FeatureTable.field["content"])
