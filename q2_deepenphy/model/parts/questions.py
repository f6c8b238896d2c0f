"""The questions that boosted trees may ask, with every sample's answer as one bit."""

from dataclasses import dataclass

import numpy as np

from ...compute.jit import compiled
from ...compute.simd import count_bits
from ...features.inputs import Inputs

WORD = 64
"""Sample ``s`` is bit ``s % WORD`` of word ``s // WORD``."""


@dataclass(frozen=True, eq=False)
class Questions:
    """Question ``q`` is ``x[inputs[q]] > thresholds[q]``, and ``answers`` are ``[questions, words]``."""

    inputs: np.ndarray
    thresholds: np.ndarray
    answers: np.ndarray

    @classmethod
    def of(cls, inputs: Inputs, cuts: np.ndarray) -> "Questions":
        """One for each of the ascending ``cuts`` ``[inputs, cuts]`` that splits the samples unlike the one before."""
        n, starts = len(inputs), range(0, len(inputs), WORD)
        answers, above = np.zeros((len(starts), *cuts.shape), np.uint64), np.zeros(cuts.shape, np.int64)
        for word, start in zip(answers, starts, strict=True):
            _answer(inputs.batch(np.arange(start, min(start + WORD, n))).numpy(), cuts, word, above)

        useful, last = np.zeros(cuts.shape, bool), np.full(len(cuts), n)
        for own, count in zip(useful.T, above.T, strict=True):
            own[:] = (count >= 3) & (last - count >= np.where(last == n, 3, max(1, 0.02 * n)))
            last = np.where(own, count, last)
        useful[0, 0] |= not useful.any()
        return cls(np.nonzero(useful)[0], cuts[useful], np.ascontiguousarray(answers.transpose(1, 2, 0)[useful]))

    def draw(self, relevance: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """``count`` questions in random order, about each input in proportion to its ``relevance``."""
        running = np.cumsum(relevance[self.inputs] / np.bincount(self.inputs)[self.inputs])
        return rng.permutation(np.searchsorted(running, (np.arange(count) + rng.random()) / (count + 1) * running[-1]))


@compiled
def _answer(x: np.ndarray, cuts: np.ndarray, words: np.ndarray, above: np.ndarray) -> None:
    """Fill ``words`` ``[inputs, cuts]`` for the samples of ``x``, and add the number of yeses to ``above``."""
    for i in range(len(x)):
        values = x[i]
        for cut in range(cuts.shape[1]):
            word, threshold = np.uint64(0), cuts[i, cut]
            for sample in range(len(values)):
                word |= np.uint64(values[sample] > threshold) << np.uint64(sample)
            words[i, cut] = word
            above[i, cut] += count_bits(word)
            if not word:
                break
