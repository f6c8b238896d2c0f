"""The parts of an ensemble. A new learner is a file here, an entry in ``LEARNERS``, and its tag in a preset."""

from .base import Learner
from .boosting import Boosting
from .linear import Linear
from .networks import Networks

LEARNERS: dict[str, type[Learner]] = {kind.tag: kind for kind in (Networks, Boosting, Linear)}
