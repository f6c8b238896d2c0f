"""Rewrite what an earlier release stored in the next format. Nothing here may use today's classes."""

from collections.abc import Callable

import numpy as np

from ...stored import Fields, Stored


def _from_version_1(old: Fields) -> Stored:
    """Format 1 had one view, networks and boosted trees, and scored a regressor's members by their MSE."""
    view, record = old.section("view"), old.section("record")
    blend, parts = old.optional("blend", lambda own: own.values), [_networks_from_version_1(old)]
    if blend is not None:
        parts.append(_boosting_from_version_1(old.section("trees"), view))
    skill = record.numbers("skill", (None, None))
    notes = [{**note.values, "kind": _kind_of_note(note.text("reason"))} for note in record.sections("notes")]
    return {
        "objective": _objective_from_version_1(old),
        "tree": old.values["tree"],
        "composition": view.values["composition"],
        "covariates": view.values["covariates"],
        "views": [{**view.values, "tag": view.text("transform"), "usual_reads": view.values["depth"]}],
        "parts": parts,
        "blend": blend,
        "depth_correction": old.values["depth"],
        "record": {
            **record.values,
            "notes": notes,
            "skill": float(skill.mean() * len(skill) ** 0.5),
            "format_version": 1,
        },
    }


def _kind_of_note(reason: str) -> str:
    if "only in the metadata" in reason:
        return "spare"
    return "left-out" if reason.startswith("left out") else "repaired"


def _boosting_from_version_1(trees: Fields, view: Fields) -> Stored:
    """Its trees of three levels were explained against the leaves in which the mean inputs fall."""
    mean = view.numbers("reference", (None,), np.float32)
    inputs = trees.indices("inputs", (None, 3), limit=len(mean))
    leaf = (mean[inputs] > trees.numbers("thresholds", inputs.shape, np.float32)) @ [1, 2, 4]
    return {**trees.values, "tag": "boosting", "view": view.text("transform"), "reference": np.eye(8, dtype="f4")[leaf]}


def _networks_from_version_1(old: Fields) -> Stored:
    record = old.section("record")
    curves, scores = record.numbers("curves", (None, None), gaps=True), record.numbers("merits", (None,), gaps=True)
    if old.has("scale"):
        curves, scores = (1 - mse / old.section("scale").number("sd", above=0) ** 2 for mse in (curves, scores))
    return {
        **old.section("settings").values,
        **{name: record.values[name] for name in ("banded_tree", "kept_step", "skill")},
        "tag": "networks",
        "view": old.section("view").text("transform"),
        "members": old.values["members"],
        "states": old.values["states"],
        "bandwidths": np.array(old.items("bandwidths", object), float),
        "curves": curves,
        "member_scores": scores,
    }


def _objective_from_version_1(old: Fields) -> Stored:
    name = old.text("outcome_name")
    if old.has("classes"):
        balanced = old.section("record").section("options").values["class_weight"] == "balanced"
        return {"tag": "classes", "name": name, "classes": old.values["classes"], "balanced": balanced}
    scale, count = old.section("scale"), old.section("errors").whole("count")
    sizes = old.section("errors").numbers("quantiles", (None,)) / scale.number("sd", above=0)
    errors: Stored = {"overall": sizes, "count": count, "knots": np.zeros(1), "local": sizes[None], "window": count}
    return {**scale.values, "tag": "numbers", "name": name, "inflation": 1.0, "errors": errors}


MIGRATIONS: dict[int, Callable[[Fields], Stored]] = {1: _from_version_1}
"""By the version that each reads."""
