"""Which class a test is meant to detect."""

import re
from collections.abc import Sequence

import numpy as np

from ...cohort.columns import label
from ...notes import some

_NEGATIVE = re.compile(
    r"0|n|-|false|hc|ctl|ctr|wt|term|lean|vehicle|absent|none|never|benign|baseline|reference"
    r"|un(affected|infected|treated|exposed)|(no|not|without) .*|no|non.*|.* free"
    r"|(.* )?(controls?|ctrls?|healthy|health|normal|neg|negative|placebo|sham|wild ?type)( .*)?"
)


def find_class(labels: Sequence[str], wanted: object) -> int:
    if label(wanted) not in labels:
        raise ValueError(f"There is no class {label(wanted)!r}. The classes are {some(labels, 20)}.")
    return labels.index(label(wanted))


def choose_positive(labels: Sequence[str], sizes: Sequence[float] | np.ndarray, wanted: object = None) -> int:
    """The position of the class ``wanted``; by default, of the rarest that is not named like a control.

    Of classes that are equally rare it is the last.

    Examples
    --------
    >>> choose_positive(["CD", "Healthy_control"], [90, 10]), choose_positive(["CD", "UC"], [90, 10])
    (0, 1)
    """
    if wanted is not None:
        return find_class(labels, wanted)
    return min(reversed(range(len(labels))), key=lambda k: (_sounds_negative(labels[k]), sizes[k]))


def _sounds_negative(text: str) -> bool:
    """``not healthy`` is negated twice, so it does not."""
    words = re.sub(r"(?<=\w)[-_]+(?=\w)", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text.strip())).casefold()
    negated = re.fullmatch(r"(?:not|non) ?(.+)", words)
    return bool(_NEGATIVE.fullmatch(words)) and not (negated and _NEGATIVE.fullmatch(negated[1]))
