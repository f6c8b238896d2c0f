"""PopPhy-CNN (Reiman et al. 2020), the tree network that the DeepEn-Phy paper compares with."""

from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from ...cohort.samples import Samples
from ...model.folds import assign_folds
from .split import Split

_MAX_FEATURES, _MAX_EPOCHS, _PATIENCE, _BATCH = 1000, 300, 40, 64


def _images(split: Split) -> list[torch.Tensor]:
    """``[samples, 1, rows, columns]``: row ``i`` holds the log totals of the nodes ``i`` branches from the root."""
    tree, counts = split.training.tree, split.training.samples.counts
    prevalence = counts.prevalence / len(counts)
    n_kept = np.clip((prevalence >= 0.1).sum(), 2, _MAX_FEATURES)
    kept = np.isin(np.arange(len(prevalence)), np.argsort(-prevalence, kind="stable")[:n_kept])
    pruned = tree.restrict(tree.spanning_nodes(kept))
    row = replace(pruned, length=np.ones(len(pruned))).depth.astype(int)
    order = np.argsort(row, kind="stable")
    column = np.empty_like(row)
    column[order] = np.arange(len(row)) - np.searchsorted(row[order], row[order])

    def log_totals(samples: Samples) -> np.ndarray:
        return np.log(pruned.clade_sums(samples.counts.proportions()[:, kept].toarray().T).T + 1e-5)

    values = [log_totals(split.training.samples), log_totals(split.test)]
    low, span = values[0].min(0), np.ptp(values[0], axis=0) + 1e-9
    images = [torch.zeros(len(v), 1, max(row.max() + 1, 4), max(column.max() + 1, 11)) for v in values]
    for image, v in zip(images, values, strict=True):
        image[:, 0, row, column] = torch.from_numpy(((v - low) / span).clip(0, 1)).float()
    return images


def popphy_cnn(split: Split) -> np.ndarray:
    """One convolution, pooling and a dense layer, stopped early on a grouped fifth of the training samples."""
    (x, test), outcome = _images(split), split.training.outcome
    rng, generator = np.random.default_rng(split.seed), torch.Generator().manual_seed(split.seed % 2**63)
    held = assign_folds(outcome, split.training.groups, np.array([0.2, 0.8]), rng) == 0
    y, n_flat = torch.from_numpy(outcome.values), 32 * ((x.shape[2] - 2) // 2) * ((x.shape[3] - 9) // 2)
    shapes = (32, 1, 3, 10), (32, n_flat), (outcome.matrix.shape[1], 32)
    weights = [torch.nn.init.xavier_uniform_(torch.empty(s), generator=generator).requires_grad_() for s in shapes]
    biases = [torch.zeros(shape[0], requires_grad=True) for shape in shapes]
    class_weights = 1 / torch.bincount(y, minlength=outcome.matrix.shape[1]).clamp(min=1) if split.balanced else None

    def network(images: torch.Tensor, dropout: float = 0) -> torch.Tensor:
        h = functional.max_pool2d(functional.conv2d(images, weights[0], biases[0]), 2).relu().flatten(1)
        for layer in 1, 2:
            if dropout:
                h = h * (torch.rand(h.shape, generator=generator) >= dropout) / (1 - dropout)
            h = functional.linear(h, weights[layer], biases[layer])
            h = h.relu() if layer == 1 else h
        return h

    @torch.no_grad()
    def logits(images: torch.Tensor) -> torch.Tensor:
        return torch.cat([network(batch) for batch in images.split(_BATCH)])

    optimiser = torch.optim.Adam([{"params": weights, "weight_decay": 0.001}, {"params": biases}], lr=0.001)
    best, best_epoch, result = np.inf, 0, logits(test)
    for epoch in range(_MAX_EPOCHS):
        for rows in torch.from_numpy(rng.permutation(np.flatnonzero(~held))).split(_BATCH):
            optimiser.zero_grad()
            functional.cross_entropy(network(x[rows], 0.3), y[rows], class_weights).backward()
            optimiser.step()
        if (value := functional.cross_entropy(logits(x[held]), y[held], class_weights).item()) < best:
            best, best_epoch, result = value, epoch, logits(test)
        elif epoch - best_epoch >= _PATIENCE:
            break
    return result.double().softmax(1).numpy()
