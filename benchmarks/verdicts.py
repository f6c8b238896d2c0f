"""How often each verdict is given on simulated studies, with and without signal.

Folds are planned, and predictions scored and judged, by the plugin's own code. The learner is a ridge regression, so
that thousands of studies take minutes; ``--learner deepenphy`` fits the real model instead.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from q2_deepenphy.cohort.counts import as_counts
from q2_deepenphy.cohort.outcome import ClassOutcome, NumberOutcome
from q2_deepenphy.cohort.samples import Samples
from q2_deepenphy.cohort.training import Cohort
from q2_deepenphy.compute.devices import Machine
from q2_deepenphy.evaluation import planning, verdicts
from q2_deepenphy.evaluation.scored import combined
from q2_deepenphy.evaluation.tasks import kind_of_outcome
from q2_deepenphy.model.fitting import Variant, fit_variants
from q2_deepenphy.model.options import Options
from q2_deepenphy.simulation import random_tree


@dataclass(frozen=True)
class Study:
    """``cases`` is a share; ``classes`` is 0 for a number. ``outcome`` says what a group's samples share of it."""

    samples: int
    groups: int = 0
    classes: int = 2
    cases: float = 0.5
    outcome: str = "all"
    cv: int = 5
    test_size: float | None = None
    studies: int = 0
    repeats: int = 1
    skewed: bool = False
    effect: float = 0.0

    def __str__(self):
        changed = [f"{name}={value}" for name, value in vars(self).items() if value != getattr(Study, name, None)]
        return " ".join(changed)


def designs(classes):
    """From 14 to 1,000 samples, 2 to 100 groups, and one tested case up."""
    studies = [Study(n) for n in (14, 20, 40, 100, 300, 1000)]
    studies += [Study(14, cv=14), Study(40, cv=40), Study(40, cv=20), Study(60, repeats=3)]
    studies += [Study(40, test_size=0.2), Study(300, test_size=0.2), Study(150, studies=3)]
    studies += [Study(60, g, cv=min(g, 5)) for g in (4, 6, 10, 20)] + [Study(60, 10, cv=10), Study(400, 100)]
    for shared in "nothing", "some", "trend":
        studies += [Study(90, 2, outcome=shared, test_size=0.5)]
        studies += [Study(90, g, outcome=shared, cv=min(g, 5)) for g in (3, 5, 10, 30)]
    if not classes:
        return [replace(study, classes=0) for study in studies + [Study(n, skewed=True) for n in (20, 100, 300)]]
    studies += [Study(40, cases=5 / 40, test_size=0.2), Study(40, cases=2 / 40), Study(40, cases=5 / 40, cv=40)]
    return studies + [Study(200, cases=0.025), Study(1000, cases=0.01), Study(30, classes=3), Study(150, classes=5)]


def simulate(study, rng):
    """Features that a group's samples share, and an outcome that follows them only if there is an ``effect``."""
    n = study.samples
    groups = np.arange(n)
    if study.groups:
        extra = rng.choice(study.groups, n - 2 * study.groups, p=rng.dirichlet(np.full(study.groups, 3.0)))
        groups = np.sort(np.append(np.repeat(np.arange(study.groups), 2), extra))
    spread = np.arange(1, rng.choice([2, 20, 200]) + 1) ** -0.5
    x = (rng.normal(size=(n, len(spread)))[groups] + 0.6 * rng.normal(size=(n, len(spread)))) * spread
    own, shared = rng.normal(size=n), rng.normal(size=n)[groups]
    latent = {"all": shared, "nothing": own, "some": (own + shared) / 2**0.5, "trend": own}[study.outcome]
    if study.outcome == "trend":
        # Each subject's microbiome drifts along the outcome, in a direction of its own.
        x += own[:, None] * rng.normal(size=x.shape)[groups] * spread
    driver = x[:, 0] if study.outcome != "all" else (np.bincount(groups, x[:, 0]) / np.bincount(groups))[groups]
    latent = latent + study.effect * driver
    named = None
    if study.studies:
        number = rng.integers(study.studies, size=n)
        named, latent = number.astype(str).astype(object), latent + np.linspace(-1, 1, study.studies)[number]
        x += rng.normal(size=(study.studies, len(spread)))[number] * spread / 2
    if not study.classes:
        return x, NumberOutcome("y", np.exp(1.5 * latent) if study.skewed else latent), groups, named
    cuts = [1 - study.cases] if study.classes == 2 else np.arange(1, study.classes) / study.classes
    codes = np.searchsorted(np.quantile(np.unique(latent), cuts), latent)
    return x, ClassOutcome("y", codes, np.arange(study.classes)), groups, named


def ridge(x, outcome, groups, fold, penalty):
    train, y = x[fold.training], outcome.matrix[fold.training]
    centre = train.mean(0)
    train = train - centre
    slopes = np.linalg.solve(train.T @ train + penalty * np.eye(x.shape[1]), train.T @ (y - y.mean(0)))
    return y.mean(0) + (x[fold.tested] - centre) @ slopes


def deepenphy(x, outcome, groups, fold, penalty):
    rng = np.random.default_rng(0)
    tree, shares = random_tree(2 * x.shape[1], rng), np.exp(2 * np.hstack([x, -x]) + rng.normal(size=2 * x.shape[1]))
    counts = as_counts(rng.multinomial(2000, shares / shares.sum(1, keepdims=True)), tree.tip_ids)
    cohort = Cohort(Samples(counts, pd.DataFrame(index=counts.sample_ids)), tree, outcome, groups, None, [])
    (model,) = fit_variants(cohort.take(fold.training), Options(), [Variant(None, None)], seed=0, machine=Machine(1))
    return model.predict(cohort.samples.take(fold.tested), Machine(1))


def run(study, learner, rng):
    x, outcome, groups, named = simulate(study, rng)
    plan = {"cv": study.cv, "test_size": study.test_size, "named": named, "repeats": study.repeats}
    if study.groups == 2:
        # Two groups are too few to train the real model on one of them, but another tool's predictions can be scored.
        folds = [planning.Fold(1, str(k), np.flatnonzero(groups != k), np.flatnonzero(groups == k)) for k in (0, 1)]
    else:
        folds = planning.plan_folds(outcome, groups, seed=int(rng.integers(2**31)), **plan)
    penalty = 50.0 if study.effect else rng.choice([1.0, 50.0, 1e5])
    rows, sizes = np.concatenate([fold.tested for fold in folds]), [len(fold.tested) for fold in folds]
    repeat = np.repeat([fold.repeat - 1 for fold in folds], sizes)
    values = np.concatenate([learner(x, outcome, groups, fold, penalty) for fold in folds])
    classes = {"labels": list(map(str, range(study.classes))), "called": values.argmax(1)} if study.classes else {}
    scored = kind_of_outcome(outcome)(
        truth=outcome.values[rows],
        values=values,
        groups=combined(groups[rows]),
        repeat=repeat,
        fold=np.repeat(np.arange(len(folds)), sizes),
        overlap=float(len(folds) > study.repeats),
        **classes,
    ).arranged(named=named is not None)
    score = scored.estimate()
    verdict, draws = verdicts.judge(scored, score), scored.replicates[study.repeats + 1 :]
    draws = draws[np.isfinite(draws)]
    return {
        "score": score.value,
        "signal": verdict == "signal",
        "none": verdict == "none",
        "signal_by_plain_bootstrap": len(draws) > 0 and np.quantile(draws, 0.025) > scored.chance,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--effects", type=float, nargs="+", default=[0.0, 0.5, 1.0])
    parser.add_argument("--learner", choices=["ridge", "deepenphy"], default="ridge")
    parser.add_argument("--only", nargs="+", help="designs to run, as they are printed")
    arguments = parser.parse_args()
    learner = {"ridge": ridge, "deepenphy": deepenphy}[arguments.learner]
    for effect in arguments.effects:
        rows = {}
        for number, study in enumerate(designs(classes=True) + designs(classes=False)):
            if arguments.only and str(study) not in arguments.only:
                continue
            rng, results = np.random.default_rng(number), []
            while len(results) < arguments.runs:
                try:
                    results.append(run(replace(study, effect=effect), learner, rng))
                except ValueError as refusal:
                    if "to train on" not in str(refusal):
                        raise
            rows[str(study)] = pd.DataFrame(results).mean()
        table = pd.DataFrame(rows).T
        table.loc["mean"], table.loc["highest"] = table.mean(), table.max()
        print(f"\nEffect {effect:g}, {arguments.runs} runs of each design\n{table.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
