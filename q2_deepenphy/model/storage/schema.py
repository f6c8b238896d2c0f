"""A model as plain values and arrays, and back. See docs/reference/model-format.md before changing a field."""

from ...features.covariates import Covariate
from ...features.evidence import Evidence
from ...features.familiarity import Familiarity
from ...features.views import VIEWS
from ...stored import Fields, Stored
from ..batch import Frame
from ..depth import DepthCorrection
from ..ensemble import Model
from ..objectives import OBJECTIVES
from ..parts import LEARNERS
from ..parts.base import Part
from ..parts.prior import Prior
from ..record import Record
from ..stage import Blend
from ..stored_trees import load_tree, store_tree

FORMAT_VERSION = 2

_PARTS: dict[str, type[Part]] = {**LEARNERS, Prior.tag: Prior}


def store_model(model: Model) -> Stored:
    return {
        "objective": {"tag": model.objective.tag, **model.objective.store()},
        "tree": store_tree(model.tree),
        "composition": model.composition,
        "covariates": [_store_covariate(covariate) for covariate in model.covariates],
        "views": [{"tag": view.tag, **view.store()} for view in model.views.values()],
        "parts": [{"tag": part.tag, **part.store()} for part in model.parts],
        "blend": model.blend.store() if model.blend else None,
        "depth_correction": model.depth_correction.store() if model.depth_correction else None,
        "panel": model.panel,
        "familiarity": model.familiarity.store() if model.familiarity else None,
        "evidence": model.evidence.store() if model.evidence else None,
        "record": model.record.store(),
    }


def load_model(fields: Fields) -> Model:
    objective = fields.section("objective").choice("tag", OBJECTIVES).load(fields.section("objective"))
    tree, n_outputs = load_tree(fields.section("tree")), objective.n_outputs
    covariates = [_load_covariate(own) for own in fields.sections("covariates")]
    views = {own.text("tag"): own.choice("tag", VIEWS).load(own, tree, covariates) for own in fields.sections("views")}
    frame = Frame(objective, tree, fields.numbers("composition", (len(tree.tip_ids),)), covariates, views)
    parts = [own.choice("tag", _PARTS).load(own, frame) for own in fields.sections("parts")]
    fields.require(any(part.tag == "networks" for part in parts), "parts")
    return Model(
        objective=objective,
        tree=tree,
        composition=frame.composition,
        covariates=covariates,
        views=views,
        parts=parts,
        blend=fields.optional("blend", lambda own: Blend.load(own, n_parts=len(parts), n_outputs=n_outputs)),
        depth_correction=fields.optional(
            "depth_correction", lambda own: DepthCorrection.load(own, n_outputs=n_outputs)
        ),
        record=Record.load(fields.section("record")),
        panel=fields.indices("panel", (None,), limit=len(tree)) if fields.has("panel") else None,
        familiarity=fields.optional("familiarity", Familiarity.load),
        evidence=fields.optional(
            "evidence", lambda own: Evidence.load(own, n_nodes=len(tree), n_classes=len(objective.labels))
        ),
    )


def _store_covariate(covariate: Covariate) -> Stored:
    return {"name": covariate.name, "categories": covariate.categories, "mean": covariate.mean, "sd": covariate.sd}


def _load_covariate(fields: Fields) -> Covariate:
    categories = fields.items("categories", str) if fields.has("categories") else None
    mean = fields.numbers("mean", (1 if categories is None else len(categories),))
    return Covariate(fields.text("name"), categories, mean, fields.number("sd", above=0))
