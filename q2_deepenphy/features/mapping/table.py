"""Rewrite a whole table in a model's features, from whatever the user knows of both."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...cohort.counts import Counts
from ...cohort.matching import clean_profile
from ...cohort.samples import Reading
from ...notes import some, warn
from ...phylogeny.matching import locate_features
from ...phylogeny.spellings import model_positions
from ...phylogeny.tree import Tree
from ..checks.numbering import serial_numbers
from ..familiarity import Familiarity
from .by_sequence import nearest_by_sequence
from .clues import ById, read_lineages, read_sequences
from .equal_ids import agree_by_lineage, agree_by_sequence, trees_disagree
from .routes import Both, map_features

_BY_SEQUENCE = "Give both runs' sequences (--i-sequences and --i-model-sequences)"
_BY_OTHER = f"{_BY_SEQUENCE}, or rename the new features and give a tree that holds both sets."


def map_table(
    counts: Counts,
    model_tree: Tree,
    familiarity: Familiarity | None,
    *,
    tree: Tree | None = None,
    taxonomy: ById | None = None,
    model_taxonomy: ById | None = None,
    sequences: ById | None = None,
    model_sequences: ById | None = None,
) -> tuple[Counts, pd.DataFrame]:
    """The table in the model's features, and a row for each feature that says where it went."""
    microbes, _ = clean_profile(counts)
    ids = Both(list(microbes.feature_ids), model_tree.tip_ids if familiarity is None else familiarity.commonest_first)
    same_id = model_positions(ids.table, ids.model)
    serial = bool((same_id >= 0).any()) and serial_numbers(pd.Index(ids.model)) is not None
    bases = read_sequences(ids, sequences, model_sequences, serial=serial)
    lineages = read_lineages(ids, taxonomy, model_taxonomy, serial=serial)
    by_sequence = None if bases is None else nearest_by_sequence(bases.table, bases.model)

    agrees = np.full(len(same_id), np.nan)
    if bases is not None and by_sequence is not None:
        agrees = agree_by_sequence(same_id, bases, by_sequence[0], serial=serial)
    verdicts = agrees[~np.isnan(agrees)]
    if serial and not len(verdicts) and lineages is not None:
        verdicts = pd.Series(agree_by_lineage(same_id, lineages)).dropna().to_numpy()
    ids_hold = not len(verdicts) or verdicts.mean() > 0.5
    if tree is not None and not ids_hold:
        warn(
            "The tree is not used: the same ids name other microbes in the table and the model, so it cannot hold both."
        )
        tree = None
    if serial and not len(verdicts):
        _refuse_renumbered(microbes, model_tree, familiarity, tree, ids)

    mapping = map_features(
        ids.table,
        ids.model,
        tree=tree,
        by_sequence=by_sequence,
        lineages=lineages,
        commonness=None if familiarity is None else np.sort(familiarity.features.commonness)[::-1],
        trust_id=np.where(np.isnan(agrees), ids_hold, agrees == 1),
    )
    mapped, described = mapping.apply(microbes), mapping.describe()
    described["share_of_reads"] = microbes.feature_totals / (microbes.feature_totals.sum() or 1)
    _judge(described, ids, tree)
    described = described.reindex(counts.feature_ids.union(described.index, sort=False))
    return mapped, described.fillna({"route": "left out", "shared_among": 0})


def _refuse_renumbered(
    counts: Counts, model_tree: Tree, familiarity: Familiarity | None, tree: Tree | None, ids: Both[str]
) -> None:
    """Neither sequences nor lineages vouch for the serial ids, so ask the tree and the reads."""
    if tree is not None and trees_disagree(model_tree, tree, sorted(set(ids.table).intersection(ids.model))):
        raise ValueError(
            "This tree puts the model's ids in other places than the model's own tree does, so they name other "
            f"microbes, as when another run is numbered from 1 afresh. {_BY_OTHER}"
        )
    if familiarity is None:
        warn(
            "Equal ids were taken for equal microbes, which a model of an earlier release cannot check. If the two "
            f"runs were numbered separately, they are not. {_BY_OTHER}"
        )
        return
    reading = Reading.of(counts, familiarity.feature_ids)
    if reading.known_share.mean() > 0.1 and familiarity.is_renumbered(reading):
        raise ValueError(
            "The table's features have the model's ids but do not behave like its features, as when another run is "
            f"numbered from 1 afresh. {_BY_OTHER}"
        )


def _judge(described: pd.DataFrame, ids: Both[str], tree: Tree | None) -> None:
    """Refuse a mapping of nothing. Warn of one that loses or guesses at most reads, or whose tree is one study's."""
    lost = described["share_of_reads"][described["route"] == "unmapped"]
    gap = "" if tree is None else _gap_in_tree(tree, ids.model, lost)
    hint = gap or (
        "Give a tree that holds both studies' features (--i-phylogeny); or both studies' sequences, if they cover "
        "the same region; or both taxonomies."
    )
    if len(lost) == len(described):
        raise ValueError(
            f"No feature could be mapped. The table has ids such as {some(ids.table)}; the model has "
            f"{some(ids.model)}. {hint}"
        )
    if lost.sum() > 0.5:
        warn(f"{lost.sum():.0%} of the reads have no place in the model, which will not read them. {hint}")
    elif gap:
        warn(gap)
    if (shared := described["share_of_reads"][described["shared_among"] > 1].sum()) > 0.5:
        warn(
            f"The lineages of {shared:.0%} of the reads fit several of the model's features, which share them as in "
            "training. Predictions will be rougher than they look. Map by a tree or by sequences if you can."
        )


def _gap_in_tree(tree: Tree, trained_ids: Sequence[str], lost: pd.Series) -> str:
    """What a tree lacks, if that is much. ``lost`` is each unmapped feature's share of the reads."""
    trained = [name for name, node in zip(trained_ids, locate_features(tree, trained_ids), strict=True) if node < 0]
    new = lost[locate_features(tree, list(lost.index)) < 0].sort_values(ascending=False)
    if len(trained) > len(trained_ids) / 2:
        lacking = f"{len(trained) / len(trained_ids):.0%} of the model's features, such as {some(trained)}"
    elif new.sum() > 0.2:
        lacking = f"features with {new.sum():.0%} of the table's reads, such as {some(list(new.index))}"
    else:
        return ""
    return (
        f"The tree lacks {lacking}; it has tips such as {some(tree.tip_ids)}. Give a tree that holds both "
        "studies' features, such as one built from their merged sequences."
    )
