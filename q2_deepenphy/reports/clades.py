"""The clades behind a model's predictions."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..explanation.strata import Stratum, strata_of
from ..explanation.support import MAX_CLADES, MAX_Q, beats_chance
from ..model.ensemble import Model
from ..phylogeny.tree import Tree
from ..wording import counted, listed, percent, span
from . import clade_figures
from .drawing import plain_style
from .page import Page, Unfolding
from .sample_view import add_sample_view

_IN_ANSWER = 4
_UNGROUPED = (
    "The training samples were assumed independent. If some share a subject, family or cage, train again with groups: "
    "otherwise a clade can look supported only because it tells those apart."
)
_FORMAT_1 = (
    "This model was saved by version 0.1.0, which kept no summaries of its training samples. So no clade can be "
    "checked against the outcome until you train it again."
)
_UNCHECKED = (
    " Those below are only what the model relies on: they have no abundance by outcome and no q-value, and their "
    "intervals are too narrow."
)


@plain_style()
def write_clades(
    folder: str | Path,
    model: Model,
    attributions: pd.DataFrame,
    shares: pd.DataFrame,
    clades: pd.DataFrame,
    *,
    top: int,
    sample: str | None,
) -> None:
    """``clades`` and ``shares`` are as ``rank_clades`` gives them. A row of rank 0 stands for no clade."""
    facts = clades.iloc[0]
    target, strata = str(facts["target"]), strata_of(model, facts.get("target_class"))
    clades = clades[clades["rank"] > 0].astype({"rank": int, "node": int, "n_tips": int})
    clades["label"] = [f"{rank}. {name}" for rank, name in zip(clades["rank"], clades["name"], strict=True)]
    pushes = _checked_pushes(model.tree, attributions, shares, clades, strata)
    shares = shares[clades.index].set_axis(clades["label"], axis=1)

    page = Page(folder, f"Microbes that predict {model.objective.name}", _answer(model, clades, target))
    if model.evidence is None:
        page.text(_FORMAT_1 + (_UNCHECKED if len(clades) else ""), warning=True)
    if len(clades) and model.record.group_name is None:
        page.text(_UNGROUPED)
    if len(clades):
        _add_leaders(page, clades[:top], strata, target, model.objective.name)
        _add_table(page, clades, strata)
        page.section("On the tree")
        caption = (
            "Orange clades raise the prediction, and blue ones lower it. A paler, smaller mark is a weaker effect."
        )
        page.figure("tree", clade_figures.on_tree(model.tree, clades), f"{caption} Small clades are drawn enlarged.")
        page.section("Across samples", f"A push is how far a clade moves one sample's predicted {target}.")
        drawn = clade_figures.across_samples(pushes.iloc[:, : min(top, len(clades))], shares.iloc[:, :top], target)
        some = f" {clade_figures.MAX_DOTS} of {len(pushes):,} are drawn." * (len(pushes) > clade_figures.MAX_DOTS)
        page.figure("samples", drawn, f"Each dot is a sample, coloured by the clade's abundance in it.{some}")
    reference = float(facts["reference"])
    add_sample_view(page, model, clades, pushes, shares, target=target, reference=reference, top=top, first=sample)
    page.write()


def _answer(model: Model, clades: pd.DataFrame, target: str) -> str:
    if not beats_chance(model.record):
        return (
            f"No clade is named, because the model predicted {model.objective.name} no better than chance for "
            "samples that it set aside in training. What it relies on is likely to be noise."
        )
    if clades.empty:
        return (
            f"No clade is named: none that the model relies on goes clearly enough with {model.objective.name} in the "
            "training samples. The signal may be spread thinly over many microbes, or come from covariates."
        )
    sentences = [
        f"More of {listed([f'“{name}”' for name in own['name']], 'or')} {direction} the predicted {target}."
        for direction, own in clades[:_IN_ANSWER].groupby("direction", sort=False)
    ]
    return " ".join([*sentences, "These are associations, not causes."])


def _add_leaders(page: Page, clades: pd.DataFrame, strata: list[Stratum], target: str, outcome: str) -> None:
    page.section("The leading clades", "A clade is a branch of the tree, with all the features that descend from it.")
    caption = "What each clade does in the model"
    if strata:
        caption += f", and how it was distributed by {outcome} in the training samples"
    page.figure("effects", clade_figures.effects(clades, strata, target), f"{caption}.")
    terms = {"Effect": f"how far the clade moves a sample's predicted {target}, up or down, on average."}
    if strata:
        terms["95% interval"] = (
            "allows for the samples drawn, and for how firmly the clade goes with the outcome. Expect smaller effects "
            "in another study, since these clades were picked for being the strongest in this one."
        )
        terms["Typical abundance"] = "the geometric mean of its share of reads, in the samples that hold it."
    page.terms(terms)


def _add_table(page: Page, clades: pd.DataFrame, strata: list[Stratum]) -> None:
    rule = "The model relies on each" + (", and the training samples show the same direction" if strata else "")
    page.section(
        counted(len(clades), "supported clade" if strata else "clade"),
        f"{rule}. At most {MAX_CLADES} are listed. Click a name for its members and their shares of the effect. "
        "Searching finds members too.",
    )
    table = pd.DataFrame(
        {
            "Rank": clades["rank"],
            "Clade": [_unfolding(clade, strata) for _, clade in clades.iterrows()],
            "More of it": clades["direction"],
            "Effect": clades["effect"],
            "95% interval": [span(clade.effect_low, clade.effect_high) for clade in clades.itertuples()],
        }
    )
    terms = {"Rank": "a clade ranks higher the larger its effect, and the more closely it follows the outcome."}
    if strata:
        table = table.assign(**{"Correlation": clades["correlation"], "q-value": clades["q_value"]})
        terms["Correlation"] = "how closely its abundance followed the outcome in training, from 0 (not at all) to ±1."
        terms["q-value"] = f"that correlation's p-value, corrected for testing every clade. It must be {MAX_Q} or less."
    else:
        table["Agreement"] = clades["agreement"]
        terms["Agreement"] = "how often, of two samples, the one with more of it is predicted that way; 0.5 is chance."
    page.terms(terms)
    page.table("clades", table, numbers=clades.drop(columns="label"), search=True, bars="Effect")


def _unfolding(clade: pd.Series, strata: list[Stratum]) -> Unfolding:
    lines = [f"{counted(clade['n_tips'], 'feature')} in all", *str(clade["members"]).split("; ")]
    for stratum in strata:
        found, typical = clade[stratum.prevalence_column], clade[stratum.abundance_column]
        abundance = "" if np.isnan(typical) else f", typically at {percent(typical)} of reads"
        lines.append(f"In {stratum.title}: found in {percent(found)} of samples{abundance}")
    return Unfolding(clade["name"], lines)


def _checked_pushes(
    tree: Tree, attributions: pd.DataFrame, shares: pd.DataFrame, clades: pd.DataFrame, strata: list[Stratum]
) -> pd.DataFrame:
    if (
        list(attributions.columns[: len(tree.tip_ids)]) == tree.tip_ids
        and set(clades.index) == set(shares.columns)
        and all(stratum.prevalence_column in clades for stratum in strata)
        and (clades["node"] < len(tree)).all()
    ):
        pushes = _pushes(tree, attributions, clades)
        if np.allclose(pushes[clades["label"]].abs().mean(), clades["effect"], rtol=1e-4, atol=0):
            return pushes
    raise ValueError("The attributions, clades and estimator do not belong together. Give those of one `explain` run.")


def _pushes(tree: Tree, attributions: pd.DataFrame, clades: pd.DataFrame) -> pd.DataFrame:
    """Each sample's attributions summed for each clade, then for all other features, then for each covariate."""
    n_tips = len(tree.tip_ids)
    total, *sums = tree.clade_sums(attributions.to_numpy()[:, :n_tips].T, np.append(0, clades["node"]).astype(int))
    rest = "All other microbes" if sums else "All microbes"
    pushes = pd.DataFrame(
        {**dict(zip(clades["label"], sums, strict=True)), rest: total - sum(sums)}, attributions.index
    )
    return pd.concat([pushes, attributions.iloc[:, n_tips:].add_prefix("Covariate: ")], axis=1)
