"""How often check-samples flags ordinary samples of another study, and each kind of fault. No model is trained."""

import argparse
import warnings
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from studies import PRETERM_V1, Study, without_empty

from q2_deepenphy.cohort.outcome import NumberOutcome
from q2_deepenphy.cohort.samples import Reading
from q2_deepenphy.cohort.training import build_cohort
from q2_deepenphy.features.familiarity import Familiarity
from q2_deepenphy.features.mapping.table import map_table
from q2_deepenphy.phylogeny.newick import read_newick

SHOTGUN = ["cirrhosis", "lechatelier", "metahit", "qin"]
COHORTS = ["crc", "ibd", *SHOTGUN, "ecam", "gevers", "hmp", "preterm", "ravel", "turnbaugh", "twinsuk"]
SITES = {
    "gut": "Stool",
    "vagina": "vagina|Vagina|fornix",
    "mouth": "Saliva|Tongue|plaque",
    "skin": "fossa|crease|nares",
}
RNG = np.random.default_rng(0)


def familiarity_of(study):
    outcome = pd.Series(RNG.normal(size=len(study.counts)), study.counts.sample_ids)
    return Familiarity.fit(build_cohort(study.counts, study.tree, outcome, kind=NumberOutcome, groups=study.groups))


def flags(known, counts, tree=None):
    return known.checks(counts if tree is None else map_table(counts, tree, known, tree=tree)[0])["flag"]


def summary(found):
    """Some shotgun cohorts share samples, so training samples are counted apart."""
    new = found[found != "training sample"]
    reasons = new[new != "ok"].value_counts()
    return {
        "n": len(new),
        "trained": len(found) - len(new),
        "flagged": (new != "ok").mean(),
        "mostly": ", ".join(reasons.index[:2]),
    }


def other_studies(studies, reference):
    for name in "crc", "ibd":
        for study in studies[name].metadata["study"].unique():
            one, others = studies[name].split(studies[name].metadata["study"] == study)
            yield f"{name}: one to the others", study, flags(familiarity_of(one), others.counts)
            if name == "crc":
                yield f"{name}: the others to one", study, flags(familiarity_of(others), one.counts)
    for first, second in [*permutations(SHOTGUN, 2), *permutations(["crc", "ibd"])]:
        yield "shotgun cohorts", f"{first} to {second}", flags(familiarity_of(studies[first]), studies[second].counts)
    regions = studies["preterm"].split(studies["preterm"].metadata["study"].isin(PRETERM_V1))
    for region, other in permutations(regions):
        yield "preterm: other region, mapped", "", flags(familiarity_of(region), other.counts, region.tree)
        for study in region.metadata["study"].unique():
            one, others = region.split(region.metadata["study"] == study)
            yield "preterm: the others to one", study, flags(familiarity_of(others), one.counts)
            yield "preterm: one to the others", study, flags(familiarity_of(one), others.counts)
    sites = hmp_sites(studies)
    gut = {name: studies[name] for name in ("twinsuk", "turnbaugh", "gevers")} | {"hmp": sites["gut"]}
    for same_site in gut, {"ravel": studies["ravel"], "hmp": sites["vagina"]}:
        for first, second in permutations(same_site, 2):
            found = flags(familiarity_of(same_site[first]), same_site[second].counts, reference)
            yield "16S cohorts, mapped", f"{first} to {second}", found


def hmp_sites(studies):
    hmp = studies["hmp"]
    return {site: hmp.where(hmp.metadata["body_subsite"].str.contains(words)) for site, words in SITES.items()}


def other_sites(studies, reference):
    sites = hmp_sites(studies)
    models = [(name, "gut", studies[name]) for name in ("twinsuk", "turnbaugh", "gevers")]
    models += [("ravel", "vagina", studies["ravel"]), *((f"hmp {site}", site, own) for site, own in sites.items())]
    for name, own_site, study in models:
        known = familiarity_of(study)
        for site in [site for site in sites if site != own_site]:
            yield "another site, by id", f"{name} to {site}", flags(known, sites[site].counts)
            yield "another site, mapped", f"{name} to {site}", flags(known, sites[site].counts, reference)


def with_values(counts, values):
    return replace(counts, matrix=sparse.csr_array(np.asarray(values, float)))


def top_ten(values):
    return values * (np.argsort(np.argsort(-values, axis=-1), axis=-1) < 10)


def drawn(counts, reads):
    return RNG.multinomial(reads, counts.proportions().toarray() * (1 - 1e-12))


def numbered(counts, by):
    """With the ids ASV1, ASV2... in the order of the reads in ``by``."""
    rank = pd.Series(by.feature_totals, by.feature_ids).rank(ascending=False, method="first")
    return replace(counts, feature_ids=pd.Index([f"ASV{k:.0f}" for k in rank[counts.feature_ids]], dtype=object))


def faults(study):
    old, new = study.thirds()
    known, counts = familiarity_of(old), new.counts.with_features(study.counts.feature_ids)
    values, trained = counts.matrix.toarray(), old.counts.matrix.toarray()
    are_counts = (values == values.round()).all()
    tables = {
        "none": values,
        "20 reads": drawn(counts, 20),
        "20 reads, as shares": drawn(counts, 20) / 20,
        "plus 1": values + (1 if are_counts else values[values > 0].min()),
        "presence": values > 0,
        "own top ten": top_ten(values),
        "table's top ten": values * (top_ten(values.sum(0)) > 0),
        "shuffled ids": RNG.permutation(values, axis=1),
    }
    rates = {
        name: (flags(known, without_empty(with_values(counts, table))) != "ok").mean() for name, table in tables.items()
    }

    renamed = replace(old.counts, sample_ids=pd.Index([f"x{k}" for k in range(len(trained))]))
    copies = {
        "new samples": counts,
        "new samples, training ids": replace(counts, sample_ids=old.counts.sample_ids[: len(counts)]),
        "renamed shares": with_values(renamed, (trained / trained.sum(1, keepdims=True)).round(7)),
        "renamed, filtered": with_values(renamed, trained * ((trained > 0).mean(0) >= 0.1)),
        "renamed features too": numbered(renamed, renamed),
        "rarefied": with_values(old.counts, drawn(old.counts, 1000)),
    }
    return rates, {name: known.trained_on(table).mean() for name, table in copies.items()}


def renumbering(study):
    """How often tables are refused: numbered with the training samples, or afresh and then filtered or not."""
    old, new = study.thirds()
    ids = numbered(study.counts, study.counts).feature_ids
    names = dict(zip(study.counts.feature_ids, ids, strict=True))
    tree = replace(study.tree, tip_ids=[names.get(name, name) for name in study.tree.tip_ids])
    known = familiarity_of(replace(old, counts=numbered(old.counts, study.counts), tree=tree))

    def refused(tables):
        return np.mean([known.is_renumbered(Reading.of(without_empty(table), known.feature_ids)) for table in tables])

    def parts(counts, size):
        return [counts.take(RNG.permutation(len(counts))[:size]) for _ in range(20)]

    joint, afresh = numbered(new.counts, study.counts), numbered(new.counts, new.counts)
    return {
        "joint": refused([joint]),
        "joint, 1 to 20 samples": refused([part for size in (1, 5, 10, 20) for part in parts(joint, size)]),
        "joint, one group": refused([joint.take((new.groups == name).to_numpy()) for name in new.groups.unique()[:40]]),
        "afresh": refused([afresh]),
        "afresh, as shares": refused([replace(afresh, matrix=afresh.proportions())]),
        "afresh, 20 samples of it": refused(parts(afresh, 20)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", type=Path)
    parser.add_argument("greengenes", type=Path, help="97_otus.tree of Greengenes 13_8")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    studies, reference = (
        {name: Study.read(arguments.cohorts / name) for name in COHORTS},
        read_newick(arguments.greengenes),
    )

    for cases in other_studies, other_sites:
        table = pd.DataFrame(
            {"kind": kind, "pair": pair, **summary(found)} for kind, pair, found in cases(studies, reference)
        )
        print(
            table.round(3).to_string(),
            table.groupby("kind")["flagged"].agg(["size", "mean", "min", "max"]).round(3),
            sep="\n",
        )
    rates, recognised = zip(*map(faults, studies.values()), strict=True)
    for rows in rates, recognised, map(renumbering, studies.values()):
        table = pd.DataFrame(rows, list(studies))
        table.loc["mean"] = table.mean()
        print(table.round(3).to_string())


if __name__ == "__main__":
    main()
