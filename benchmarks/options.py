"""What panels, priors, thresholds and intervals give on real cohorts."""

import argparse
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from cohorts import read_tasks
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

from q2_deepenphy import DeepEnPhyWarning

_SMALL_STUDY = 200


def cross_validated(task, **settings):
    """Each fold's rows, and the model that was trained on the others."""
    for fold in np.unique(task.folds):
        yield (test := task.folds == fold), task.fit(~test, random_state=0, **settings)


def mean_auc(task, **settings):
    fitted = cross_validated(task, **settings)
    return np.mean([roc_auc_score(task.y[test], task.predict(model, test)[:, 1]) for test, model in fitted])


def subset(task, rows):
    return replace(task, counts=task.counts[rows], y=task.y[rows], groups=task.groups[rows], folds=task.folds[rows])


def panels(folder):
    """ROC-AUC on the fixed folds, with all features and with panels."""
    for task in read_tasks(folder, ["crc_by_study", "gevers_cd", "cirrhosis"]):
        yield {"task": task.name, **{size or "all": mean_auc(task, panel_size=size) for size in (None, 20, 10, 5)}}


def priors(folder):
    """Five-fold ROC-AUC in each small crc study: alone, with priors from the other studies, and with their samples."""
    (task,) = read_tasks(folder, ["crc_by_study"])
    rng, other_class = np.random.default_rng(0), dict(zip(np.unique(task.y), np.unique(task.y)[::-1], strict=True))
    for study in np.unique(task.folds):
        if (own := task.folds == study).sum() > _SMALL_STUDY:
            continue
        small, rest = subset(task, own), subset(task, ~own)
        splits = StratifiedGroupKFold(5, shuffle=True, random_state=0).split(small.y, small.y, small.groups)
        for fold, (_, test) in enumerate(splits):
            small.folds[test] = fold
        labels = {
            "good": rest.y,
            "random": rng.permutation(rest.y),
            "reversed": pd.Series(rest.y).map(other_class).values,
        }
        earlier = {name: replace(rest, y=y).fit(slice(None), random_state=0) for name, y in labels.items()}
        chances = small.predict(earlier["good"], slice(None))[:, 1]
        pooled = []
        for fold in range(5):
            training = ~own
            training[own] = ~(test := small.folds == fold)
            pooled.append(roc_auc_score(small.y[test], small.predict(task.fit(training, random_state=0), test)[:, 1]))
        yield {
            "task": f"study {study}",
            "pooled samples": np.mean(pooled),
            "alone": mean_auc(small),
            "prior alone": np.mean(
                [roc_auc_score(small.y[small.folds == k], chances[small.folds == k]) for k in range(5)]
            ),
            **{f"with {name} prior": mean_auc(small, prior=prior) for name, prior in earlier.items()},
        }


def thresholds(folder):
    """Held-out specificity and sensitivity, when 0.9 is asked for."""
    for task in read_tasks(folder, ["crc_by_study", "gevers_cd", "cirrhosis", "qin_t2d", "turnbaugh_obese"]):
        called, positive = np.zeros((2, len(task.y)), bool)
        for test, model in cross_validated(task, specificity=0.9):
            called[test] = model.predict(task.counts[test]) == model.positive_class_
            positive[test] = task.y[test] == model.positive_class_
        yield {"task": task.name, "specificity": 1 - called[~positive].mean(), "sensitivity": called[positive].mean()}


def intervals(folder):
    """Coverage of 90% intervals in each quarter of the predictions. The last outcome is log-normal."""
    tasks = [task for task in read_tasks(folder) if not task.classify]
    ph = next(task for task in tasks if task.name == "ravel_ph")
    noisy = (ph.y - ph.y.mean()) / ph.y.std() + np.random.default_rng(0).normal(0, 0.5, len(ph.y))
    for task in [*tasks, replace(ph, name="skewed", y=np.exp(4 + 1.2 * noisy))]:
        predicted, bounds = np.zeros(len(task.y)), np.zeros((len(task.y), 2))
        for test, model in cross_validated(task):
            predicted[test], bounds[test] = model.predict(task.counts[test]), model.predict_interval(task.counts[test])
        covered = pd.Series((bounds[:, 0] <= task.y) & (task.y <= bounds[:, 1]))
        quarters = covered.groupby(predicted.argsort().argsort() * 4 // len(covered) + 1).mean()
        r2 = task.score(predicted[:, None])
        yield {"task": task.name, "R2": r2, "all": covered.mean(), **quarters, "lowest bound": bounds.min()}


def main():
    checks = {check.__name__: check for check in (panels, priors, thresholds, intervals)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts")
    parser.add_argument("--checks", nargs="+", choices=checks, default=list(checks))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", DeepEnPhyWarning)
    for name in arguments.checks:
        table = pd.DataFrame(checks[name](arguments.cohorts)).set_index("task")
        table.loc["mean"] = table.mean()
        print(f"\n{name}\n{table.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
