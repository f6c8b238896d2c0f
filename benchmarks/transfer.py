"""A model on another study's features: by id alone, mapped by each route, and beside a forest on genera."""

import argparse
import re
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import read_tsv
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import r2_score, roc_auc_score
from studies import PRETERM_V1, Study

from q2_deepenphy import DeepEnPhyClassifier, DeepEnPhyRegressor, map_features
from q2_deepenphy.cohort.counts import Counts
from q2_deepenphy.cohort.samples import Samples
from q2_deepenphy.features.mapping.table import map_table
from q2_deepenphy.phylogeny.lineages import read_lineage
from q2_deepenphy.phylogeny.newick import read_newick
from q2_deepenphy.simulation import random_tree

CASES = {"Obese", "preterm", "CD", "IBD", "case"}
SWAPPED = ["gevers_cd", "hmp_plaque", "ravel_nugent", "turnbaugh_obese", "twinsuk_age"]


class Greengenes:
    def __init__(self, folder):
        self.tree = read_newick(folder / "trees" / "97_otus.tree")
        self.taxonomy = read_tsv(folder / "taxonomy" / "97_otu_taxonomy.txt", header=None)[1].rename(str)
        # The 250 bases after the primer 515F, where it matches.
        records = re.findall(
            r">(\d+)\n\w*?GTG[CT]CAGC[AC]GCCGCGGTAA(\w{250})", (folder / "rep_set" / "97_otus.fasta").read_text()
        )
        self.v4 = dict(records)

    def swapped(self, study):
        """Each OTU's reads go to the nearest other OTU of its sister clade."""
        tree = replace(self.tree, length=np.nan_to_num(self.tree.length))
        neighbours, depth = [], tree.depth[tree.tips]
        for tip in pd.Index(tree.tip_ids).get_indexer(study.counts.feature_ids):
            start, stop = (bound[tree.parent[tree.tips[tip]]] for bound in tree.tip_range)
            others = np.r_[start:tip, tip + 1 : stop]
            neighbours.append(tree.tip_ids[others[depth[others].argmin()]])
        return replace(study, counts=summed(study.counts, neighbours), taxonomy=self.taxonomy)


def summed(counts, names):
    positions, ids = pd.factorize(np.array(names, object))
    return counts.summed(positions, list(ids))


def genera(study):
    """One feature for each genus, or for the lowest named taxon above it."""
    lineages = [
        [taxon for taxon in read_lineage(text) if taxon.rank != "species"]
        for text in study.taxonomy[study.counts.feature_ids]
    ]
    return summed(study.counts, [lineage[-1].key if lineage else "" for lineage in lineages])


def with_outcome(study, column, *, classify=True):
    study = study.where(study.metadata[column] != "")
    values = study.metadata[column]
    cases = values.isin(CASES) if values.isin(CASES).any() else values == values.min()
    return replace(study, metadata=study.metadata.assign(y=cases if classify else values.astype(float)))


def predictions(old, new, routes, **unswapped):
    """Each method's predictions for ``new``. ``routes`` holds the arguments of each way to map it."""
    y, classify = old.metadata["y"], old.metadata["y"].dtype == bool
    kind = DeepEnPhyClassifier if classify else DeepEnPhyRegressor
    estimator = kind(old.tree, random_state=0, n_jobs=1, verbose=False).fit(old.counts, y, groups=old.groups)
    model = estimator.model_

    def predict(counts):
        """Without the refusal of unknown ids. A sample with nothing to read gets 0.5, or the mean."""
        counts, result = counts.with_features(model.tree.tip_ids), np.full(len(counts), 0.5 if classify else y.mean())
        if len(known := counts.take(rows := counts.sample_totals > 0)):
            result[rows] = model.predict(Samples(known, pd.DataFrame(index=known.sample_ids)), estimator.machine)[:, -1]
        return result

    found = {name: predict(counts) for name, counts in {**unswapped, "id": new.counts}.items()}
    routes = {**routes, "lineage": {"taxonomy": new.taxonomy, "model_taxonomy": old.taxonomy}}
    for route, clues in routes.items():
        found[route] = predict(map_table(new.counts, model.tree, model.familiarity, **clues)[0])
    known = genera(old)
    forest = RandomForestClassifier(500) if classify else RandomForestRegressor(500, max_features=0.05)
    forest.set_params(random_state=0).fit(known.proportions().toarray(), y)
    shares = (
        replace(counts := genera(new), matrix=counts.proportions()).with_features(known.feature_ids).matrix.toarray()
    )
    found["forest"] = forest.predict_proba(shares)[:, 1] if classify else forest.predict(shares)
    return pd.DataFrame(found, new.counts.sample_ids)


def scores(predicted, truth, parts):
    """ROC-AUC averaged over studies or folds, or R2 of all predictions."""
    if truth.dtype != bool:
        return predicted.apply(lambda values: r2_score(truth, values))
    return predicted.apply(
        lambda values: np.mean([roc_auc_score(truth[parts == k], values[parts == k]) for k in set(parts)])
    )


def between_studies(folder, reference):
    def read(name, column, **options):
        return with_outcome(Study.read(folder / name), column, **options)

    twins, turnbaugh = read("twinsuk", "bmi", classify=False), read("turnbaugh", "obesity")
    extremes = twins.where(~twins.metadata["y"].between(25, 30, inclusive="left"))
    extremes = replace(extremes, metadata=extremes.metadata.assign(y=extremes.metadata["y"] >= 30))
    preterm, ibd = read("preterm", "birth"), read("ibd", "ibd")
    v1, v4 = preterm.split(preterm.metadata["study"].isin(PRETERM_V1))
    # ibd's other study shares its subjects with metahit.
    hall = ibd.where(ibd.metadata["study"] == "HallAB_2017")
    metahit, gevers = read("metahit", "disease"), read("gevers", "crohns")
    for name, old, new, tree in (
        ("twinsuk to turnbaugh", twins, turnbaugh, reference.tree),
        ("turnbaugh to twinsuk", turnbaugh, extremes, reference.tree),
        ("preterm V4 to V1", v4, v1, preterm.tree),
        ("preterm V1 to V4", v1, v4, preterm.tree),
        ("Hall to metahit", hall, metahit, None),
        ("metahit to Hall", metahit, hall, None),
        ("gevers to ibd", gevers, ibd, None),
        ("ibd to gevers", ibd, gevers, None),
    ):
        predicted = predictions(old, new, {"tree": {"tree": tree}} if tree else {})
        yield name, scores(predicted, new.metadata["y"], new.metadata.get("study", pd.Series(0, new.metadata.index)))


def swapped_otus(folder, reference):
    routes = {"tree": {"tree": reference.tree}, "sequence": {"sequences": reference.v4}}
    for name, task in read_tsv(folder / "tasks.tsv").loc[SWAPPED].iterrows():
        study = with_outcome(
            Study.read(folder / task["dataset"]), task["column"], classify=task["kind"] != "regression"
        )
        folds = read_tsv(folder / "folds" / f"{name}.tsv", dtype=str)["fold"].reindex(study.metadata.index)
        splits = (study.split(folds != fold) for fold in folds.unique())
        predicted = pd.concat(
            predictions(old, reference.swapped(new), routes, unswapped=new.counts) for old, new in splits
        )
        yield name, scores(predicted.loc[folds.index], study.metadata["y"], folds)


def speed(folder, reference):
    """50,000 new features in 100 samples, mapped to a model's 7,000 by sequence and through a tree of 330,000 tips."""
    rng, study = np.random.default_rng(0), with_outcome(Study.read(folder / "twinsuk"), "bmi", classify=False)
    estimator = DeepEnPhyRegressor(study.tree, epochs=1, n_trees=0, verbose=False).fit(
        study.counts, study.metadata["y"]
    )
    ids = pd.Index(rng.choice(list(reference.v4), 50_000, replace=False), dtype=object)
    table = Counts(sparse.random_array((100, len(ids)), density=0.02, format="csr"), pd.RangeIndex(100), ids)
    large = random_tree(330_000, rng)
    names = [*ids.union(study.counts.feature_ids)]
    large = replace(large, tip_ids=rng.permutation([*names, *large.tip_ids[len(names) :]]).tolist())
    for route, clues in ("tree", {"tree": large}), ("sequence", {"sequences": reference.v4}):
        start = time.process_time()
        map_features(estimator, table, **clues)
        yield route, pd.Series({"seconds": time.process_time() - start})


def main():
    parts = {part.__name__: part for part in (between_studies, swapped_otus, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", type=Path)
    parser.add_argument("greengenes", type=Path, help="the folder gg_13_8_otus, with its files unzipped")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    reference = Greengenes(arguments.greengenes)
    for part in arguments.parts:
        for name, result in parts[part](arguments.cohorts, reference):
            print(f"{name:22}", *(f"{method} {value:.3f}" for method, value in result.items()), sep="  ", flush=True)


if __name__ == "__main__":
    main()
