"""The values that enter each network's last MLP."""

import copy
from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

from ..cohort.samples import Samples
from ..compute.threads import using_threads
from ..model.ensemble import Model
from ..network.phynn import PhyNNs


def encode_samples(model: Model, samples: Samples, *, n_jobs: int | None = None, device: str = "auto") -> pd.DataFrame:
    """One column for each fold, member and value."""
    layout = copy.copy(model.layout)
    last = layout.layers[layout.first_layer[1:] - layout.depth]
    sources = [layout.source[layer["slot"] : layer["slot"] + layer["n_slots"]] for layer in last]
    source = np.concatenate(sources)
    hidden = source >= layout.n_inputs
    layout.output_rows = source[hidden] - layout.n_inputs

    def run(networks: Sequence[PhyNNs], x: torch.Tensor, _: Samples) -> np.ndarray:
        values = np.empty((len(networks), len(source), x.shape[1]), np.float32)
        values[:, ~hidden] = x.numpy()[source[~hidden]]
        values[:, hidden] = [network(x).cpu().numpy() for network in networks]
        return values.reshape(-1, x.shape[1]).T

    with using_threads(n_jobs) as threads:
        parts = model.map_batches(run, samples, threads, device=device, layout=layout)
    names = [
        f"fold{fold + 1}-member{member + 1}-{position + 1}"
        for fold in range(len(model.states))
        for member, own in enumerate(sources)
        for position in range(len(own))
    ]
    return pd.DataFrame(np.concatenate(parts), samples.ids, names)
