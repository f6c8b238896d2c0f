import pytest

from q2_deepenphy import DeepEnPhyClassifier, DeepEnPhyRegressor, simulate_cohort


@pytest.fixture(scope="session")
def cohort():
    """120 samples of 60 subjects. Tests must not change it."""
    return simulate_cohort(n_subjects=60, n_features=80, seed=1)


@pytest.fixture(scope="session")
def large_cohort():
    return simulate_cohort(n_subjects=300, n_features=150, seed=2)


@pytest.fixture(scope="session")
def classifier(cohort):
    table, tree, metadata, _ = cohort
    return DeepEnPhyClassifier(tree, random_state=0).fit(table, metadata["status"], groups=metadata["subject"])


@pytest.fixture(scope="session")
def regressor(cohort):
    table, tree, metadata, _ = cohort
    return DeepEnPhyRegressor(tree, random_state=0).fit(table, metadata["bmi"], groups=metadata["subject"])


@pytest.fixture(scope="session")
def plugin():
    from qiime2.sdk import PluginManager

    return PluginManager().plugins["deepenphy"]


@pytest.fixture(scope="session")
def artifacts(cohort, plugin):
    """The cohort as an action's first arguments."""
    import qiime2

    metadata = qiime2.Metadata(cohort.metadata)
    return {
        "table": qiime2.Artifact.import_data("FeatureTable[Frequency]", cohort.table),
        "phylogeny": qiime2.Artifact.import_data("Phylogeny[Rooted]", cohort.tree),
        "metadata": metadata.get_column("status"),
        "groups": metadata.get_column("subject"),
    }
