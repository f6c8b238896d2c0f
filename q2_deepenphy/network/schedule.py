"""How long and how hard to train."""

from dataclasses import asdict, dataclass

from ..stored import Fields, Stored


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """Adam with a linear warm-up and decay."""

    steps: int
    warm_up: int
    batch_size: int
    learning_rate: float
    l1: float
    l2: float
    dropout: float
    check_every: int

    def rate(self, step: int) -> float:
        """The learning rate of ``step``, counted from 1."""
        falling = (self.steps + 1 - step) / (self.steps + 1 - self.warm_up)
        return self.learning_rate * min(step / max(self.warm_up, 1), falling)

    @property
    def checks(self) -> list[int]:
        return [*range(self.check_every, self.steps, self.check_every), self.steps]

    def store(self) -> Stored:
        return asdict(self)

    @classmethod
    def load(cls, fields: Fields) -> "Schedule":
        return cls(
            steps=fields.whole("steps", 1),
            warm_up=fields.whole("warm_up"),
            batch_size=fields.whole("batch_size", 2),
            learning_rate=fields.number("learning_rate"),
            l1=fields.number("l1"),
            l2=fields.number("l2"),
            dropout=fields.number("dropout"),
            check_every=fields.whole("check_every", 1),
        )
