"""How a model was trained."""

from dataclasses import asdict, dataclass
from typing import get_args

from ..notes import Note, NoteKind
from ..stored import Fields, Stored
from .options import Options


@dataclass(frozen=True, eq=False)
class Record:
    """
    Attributes
    ----------
    skill : float
        The correlation of the model's out-of-fold scores with the outcome, in standard errors above chance.
    format_version : int
        The format that the model was first stored in, which tells what it cannot have.
    """

    options: Options
    seed: int
    n_samples: int
    n_groups: int
    group_name: str | None
    notes: list[Note]
    skill: float
    format_version: int

    def store(self) -> Stored:
        return {
            "options": {name: value for name, value in asdict(self.options).items() if value is not None},
            "seed": self.seed,
            "n_samples": self.n_samples,
            "n_groups": self.n_groups,
            "group_name": self.group_name,
            "notes": [
                {
                    "subject": note.subject,
                    "reason": note.reason,
                    "count": note.count,
                    "ids": note.ids,
                    "kind": note.kind,
                }
                for note in self.notes
            ],
            "skill": self.skill,
            "format_version": self.format_version,
        }

    @classmethod
    def load(cls, fields: Fields) -> "Record":
        return cls(
            options=Options.named(fields.section("options").values),
            seed=fields.whole("seed"),
            n_samples=fields.whole("n_samples", 1),
            n_groups=fields.whole("n_groups", 1),
            group_name=fields.text("group_name") if fields.has("group_name") else None,
            notes=[_load_note(own) for own in fields.sections("notes")],
            skill=fields.number("skill"),
            format_version=fields.whole("format_version", 1),
        )


def _load_note(fields: Fields) -> Note:
    kind = fields.choice("kind", {kind: kind for kind in get_args(NoteKind)})
    return Note(fields.text("subject"), fields.text("reason"), fields.whole("count"), fields.items("ids", str), kind)
