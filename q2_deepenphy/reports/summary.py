"""The model's card."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..explanation.strata import strata_of
from ..explanation.support import beats_chance
from ..explanation.taxa import name_panel, rank_taxa
from ..model.ensemble import Model
from ..model.objectives.classes import Classes
from ..wording import counted, listed, number, percent
from .construction import add_construction
from .drawing import plain_style
from .page import Page, Unfolding

_N_TAXA = 15
_FORMAT_1 = (
    "This model was saved by version 0.1.0. It predicts as before, but it has no positive class and no summaries of "
    "its training samples, so it cannot fully check new samples or show how a taxon went with the outcome. Train it "
    "again to get these."
)


@plain_style()
def write_summary(
    folder: str | Path, model: Model, importance: pd.Series | None = None, taxonomy: pd.Series | None = None
) -> None:
    taxa = None if importance is None else rank_taxa(model, importance, taxonomy, _N_TAXA)
    page = Page(folder, f"Model of {model.objective.name}", _answer(model, taxa))
    if model.record.format_version == 1:
        page.text(_FORMAT_1, warning=True)
    page.section("What it does", "For its accuracy, see the report of classify-samples, regress-samples or validate.")
    page.terms(_facts(model))
    if model.panel is not None:
        _add_panel(page, name_panel(model, taxonomy))
    if importance is None or taxa is None:
        page.section("What it relies on", "To see its top taxa here, give summarize the feature importances.")
    else:
        _add_taxa(page, model, taxa)
        features = pd.DataFrame({"Feature": importance.index, "Importance": importance.to_numpy()})
        if taxonomy is not None:
            features["Taxon"] = taxonomy.reindex(importance.index).to_numpy()
        page.file("features", features.sort_values("Importance", ascending=False), "Every feature's importance:")
    page.notes(model.record.notes)
    with page.folded("How it is built"):
        add_construction(page, model)
    page.write()


def _answer(model: Model, taxa: pd.DataFrame | None) -> str:
    record, labels = model.record, model.objective.labels
    classes = f" ({listed(labels, 'or')})" if 0 < len(labels) <= 4 else ""
    microbes = "a sample's microbes" if model.panel is None else f"a panel of {counted(len(model.panel), 'clade')}"
    inputs = listed([microbes, *model.covariate_names])
    sentences = [
        f"This model predicts {model.objective.name}{classes} from {inputs}, "
        f"and learned from {counted(record.n_samples, 'sample')}."
    ]
    if not beats_chance(record):
        sentences.append("As a whole, it did no better than chance on the samples that it set aside in training.")
    elif taxa is not None and len(taxa):
        sentences.append(f"It relies most on {listed(list(taxa['name'][:3]))}.")
    if left_out := sum(note.count for note in record.notes if (note.kind, note.subject) == ("left-out", "samples")):
        sentences.append(f"It left out {counted(left_out, 'sample')}, listed below.")
    return " ".join(sentences)


def _facts(model: Model) -> dict[str, str]:
    record, objective, facts = model.record, model.objective, {}
    if isinstance(objective, Classes):
        named = [stratum.title for stratum in strata_of(model)]
        classes = named if len(named) == len(objective.labels) else objective.labels
        facts["Output"] = f"a probability for each class: {listed(classes)}."
        if (positive := objective.positive_label) is not None:
            facts["Positive class"] = f"{positive}. Sensitivity and explanations are about this class."
        facts["Decision"] = "the likeliest class is predicted."
        if objective.threshold is not None and objective.specificity is not None:
            facts["Decision"] = (
                f"a sample is called {positive} if that probability is above {number(objective.threshold)}. This "
                f"threshold was chosen to clear {100 * objective.specificity:g}% of the other samples (specificity)."
            )
    else:
        facts["Output"] = f"a value of {objective.name}, with a prediction interval."
    facts["Samples"] = f"{record.n_samples:,}, " + (
        "assumed independent."
        if record.group_name is None
        else f"in {counted(record.n_groups, 'group')} of {record.group_name}, which were kept whole."
    )
    facts["Features"] = _features_read(model)
    if model.prior is not None and model.blend is not None:
        earlier, weight = model.prior.model, model.blend.weights[-1]
        facts["Prior"] = (
            f"an earlier model of {earlier.objective.name}, which learned from "
            f"{counted(earlier.record.n_samples, 'sample')} and knows {percent(model.prior.known_share)} of this "
            "study's reads. "
        ) + (f"It counts with a weight of {weight:.2f}." if weight else "It did not help here, so it is not used.")
    return facts


def _features_read(model: Model) -> str:
    tree, read = model.tree, np.zeros(len(model.tree), bool)
    for view in model.views.values():
        read[view.nodes] = True
    alone = int(read[tree.tips].sum())
    through_clades = int(read[tree.nearest_marked(read)[tree.tips]].sum()) - alone
    if alone == len(tree.tips):
        return f"{alone:,}, all of which the model reads."
    sentences = [f"{len(tree.tips):,}. The model reads {alone:,} of them one by one."]
    if through_clades:
        sentences.append(f"It reads {through_clades:,} more only as part of a clade, which is a branch of the tree.")
    if unread := len(tree.tips) - alone - through_clades:
        sentences.append(f"It uses the remaining {counted(unread, 'feature')} only in a sample's total.")
    return " ".join(sentences)


def _add_panel(page: Page, panel: pd.DataFrame) -> None:
    page.section(
        "The panel",
        "The model needs only each of these clades' share of a sample's reads. They are in the order of choosing. "
        "Click one for its members and their shares of its reads; the TSV lists every feature.",
    )
    names = [Unfolding(clade.name, clade.members.split("; ")) for clade in panel.itertuples()]
    page.table("panel", pd.DataFrame({"Order": range(1, len(panel) + 1), "Clade": names}), numbers=panel)


def _add_taxa(page: Page, model: Model, taxa: pd.DataFrame) -> None:
    page.section("What it relies on", "Click a taxon for its features. To find clades and their evidence, use explain.")
    if not beats_chance(model.record):
        page.text("The model did no better than chance, so this ranking is likely to be noise.", warning=True)
    outcome = model.objective.name
    unit = "a sample's predicted probability (0 to 1)" if model.objective.labels else f"the predicted {outcome}"
    terms = {"Importance": f"how far its features move {unit}, up or down, on average."}
    names = [Unfolding(t.name, t.members.split("; ")) if pd.notna(t.members) else t.name for t in taxa.itertuples()]
    table = pd.DataFrame({"Taxon": names, "Importance": taxa["importance"]})
    if model.evidence is not None:
        table["More abundant with"] = taxa["goes_with"].fillna("")
        terms["More abundant with"] = f"where its features were more abundant in the training samples, by {outcome}."
    page.terms(terms)
    page.table("taxa", table, numbers=taxa, bars="Importance")
