# QIIME 2 2026.10 and this plugin, from a clone:
#   conda env create --name deepenphy --file environment-files/q2-deepenphy-rachis-qiime2-2026.10.yml
# On Apple silicon, put CONDA_SUBDIR=osx-64 before that command.
channels:
  - https://packages.qiime2.org/qiime2/2026.10/qiime2/released
  - conda-forge
  - bioconda
dependencies:
  - rachis-qiime2
  - pytorch-cpu
  - pip
  - pip:
      - ..  # conda runs pip in this file's folder
