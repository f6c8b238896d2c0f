name: Test on QIIME 2 2026.10

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v4
      - uses: conda-incubator/setup-miniconda@v3
        with:
          miniforge-version: latest
          activate-environment: ""
      - run: conda env create --name deepenphy --file environment-files/q2-deepenphy-rachis-qiime2-2026.10.yml
      - run: |
          conda activate deepenphy
          make test
          .ci/check-install
