#!/usr/bin/env bash
# Cross-validate a classifier on a simulated cohort, in the folder given.
set -euo pipefail
export PYTHONWARNINGS=ignore
python -m q2_deepenphy.demo "$1"
cd "$1"
rm -rf results report
qiime tools import --type 'FeatureTable[Frequency]' --input-path table.biom --output-path table.qza
qiime tools import --type 'Phylogeny[Rooted]' --input-path tree.nwk --output-path tree.qza
qiime deepenphy classify-samples --i-table table.qza --i-phylogeny tree.qza \
  --m-metadata-file metadata.tsv --m-metadata-column status \
  --m-groups-file metadata.tsv --m-groups-column subject \
  --p-random-state 1 --output-dir results
qiime tools export --input-path results/accuracy_results.qzv --output-path report
echo
echo "The cohort is simulated. Open its report in a browser: $PWD/report/index.html"
