"""The values that enter each network's last MLP."""

import copy
from dataclasses import replace

import numpy as np
import pandas as pd

from ..cohort.samples import Samples
from ..compute.devices import Machine
from ..model.batch import Batch
from ..model.ensemble import Model


def encode_samples(model: Model, samples: Samples, machine: Machine) -> pd.DataFrame:
    """One column for each fold, member and value."""
    layout = copy.copy(model.networks.layout)
    last = layout.layers[layout.first_layer[1:] - layout.n_layers]
    sources = [layout.source[layer["slot"] : layer["slot"] + layer["n_slots"]] for layer in last]
    source = np.concatenate(sources)
    hidden = source >= layout.n_inputs
    layout.output_rows = source[hidden] - layout.n_inputs
    part = replace(model.networks, layout=layout)

    def run(batch: Batch) -> np.ndarray:
        x = batch.inputs(part.view)
        values = np.empty((len(part.states), len(source), x.shape[1]), np.float32)
        values[:, ~hidden] = x.numpy()[source[~hidden]]
        values[:, hidden] = part.module(batch)(x[None]).cpu().numpy()
        return values.reshape(-1, x.shape[1]).T

    parts = model.map_batches(run, samples, machine)
    names = [
        f"fold{fold + 1}-member{member + 1}-{position + 1}"
        for fold in range(len(part.states))
        for member, own in enumerate(sources)
        for position in range(len(own))
    ]
    return pd.DataFrame(np.concatenate(parts), samples.ids, names)
