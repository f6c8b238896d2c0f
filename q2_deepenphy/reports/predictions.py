"""Each sample's prediction and uncertainty, where the truth is not known."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..wording import counted, listed, number
from .drawing import BLUE, FULL_WIDTH, ORANGE, Drawn, dots, panels, plain_style, short
from .origin import Origin
from .page import Page

_SURE = 0.8
_SOURCES = {
    True: "These are held-out predictions: each sample was predicted by a model that had trained on neither it nor "
    "its group. The final model trained on all samples, so it predicts the same samples differently.",
    False: "These are predictions of the final model. They are too good for any sample that it trained on.",
    None: "These predictions were imported, so they do not record whether they are held-out or a final model's.",
}
_UNCHECKED = (
    "A model gives confident answers even for samples that it cannot judge, such as those of another body site. Run "
    "check-samples, and give its output to plot-predictions as checks."
)


@plain_style()
def write_class_predictions(
    folder: str | Path,
    predictions: pd.Series,
    probabilities: pd.DataFrame | None,
    origin: Origin,
    flags: pd.Series | None = None,
) -> None:
    """``probabilities`` and ``flags`` are in the order of ``predictions``. A flag is ``ok`` or a reason for doubt."""
    outcome, sizes = origin.outcome or "class", predictions.value_counts()
    table = numbers = _table(predictions, flags)
    shown = sizes.iloc[: 3 if len(sizes) > 4 else 4]
    common = [f"{counted(size, 'sample')} as “{label}”" for label, size in shown.items()]
    others = [f"{sizes.iloc[3:].sum():,} as other classes"] if len(sizes) > 4 else []
    answer = f"The model classifies {listed(common + others)}."
    if probabilities is not None:
        numbers = pd.concat([table, probabilities.add_prefix("probability of ")], axis=1)
        table = table.assign(**_choices(predictions, probabilities))
        if unsure := (table["probability"] < _SURE).sum():
            answer += f" For {counted(unsure, 'sample')} the prediction is uncertain, with a probability under {_SURE}."

    page = _start(folder, outcome, answer, origin, flags)
    page.figure("classes", _class_sizes(sizes), f"Samples by predicted {outcome}.")
    terms = {}
    if probabilities is not None:
        drawn = _ranked(table, "probability", "Probability of the predicted class", limits=(0, 1.02))
        page.figure("ranked", drawn, "How sure each prediction is. Each dot is a sample.")
        terms["Probability"] = "the chance, from 0 to 1, that the model gives to the predicted class."
        if (table["probability"] < probabilities.max(axis=1)).any():
            terms["Probability"] += " Where another class is likelier, the model's threshold decided."
        if "runner-up" in table:
            terms["Runner-up"] = "the likeliest other class."
    _finish(page, table, numbers, terms)


@plain_style()
def write_value_predictions(
    folder: str | Path,
    predictions: pd.Series,
    intervals: pd.DataFrame | None,
    origin: Origin,
    flags: pd.Series | None = None,
) -> None:
    """As ``write_class_predictions``. ``intervals`` has the columns ``lower`` and ``upper``."""
    outcome, table = origin.outcome or "value", _table(predictions, flags)
    low, high = number(predictions.min()), number(predictions.max())
    answer = f"For {counted(len(table), 'sample')}, the predicted {outcome} "
    answer += f"is {low}." if low == high else f"runs from {low} to {high}."
    caption, terms = "Each dot is a sample's prediction.", {}
    if intervals is not None:
        table = table.assign(lower=intervals["lower"], upper=intervals["upper"])
        level = "" if origin.confidence is None else f"{100 * origin.confidence:g}% "
        reach = number((table["upper"] - table["lower"]).median() / 2)
        answer += f" A typical {level}prediction interval reaches {reach} either way."
        caption += f" The band is its {level}prediction interval."
        terms["Lower, upper"] = f"the ends of the {level}prediction interval. " + (
            f"It should hold the true {outcome} of {level}of samples that are like the training samples."
            if level
            else "Its level is not recorded."
        )

    page = _start(folder, outcome, answer, origin, flags)
    page.figure("ranked", _ranked(table, "prediction", f"Predicted {short(outcome)}"), caption)
    _finish(page, table, table, terms)


def _table(predictions: pd.Series, flags: pd.Series | None) -> pd.DataFrame:
    table = pd.DataFrame({"sample": predictions.index, "prediction": predictions})
    return table if flags is None else table.assign(flag=flags)


def _choices(predictions: pd.Series, probabilities: pd.DataFrame) -> dict[str, np.ndarray]:
    chances, chosen = probabilities.to_numpy(), predictions.to_numpy()[:, None] == probabilities.columns.to_numpy()
    columns, rest = {"probability": (chances * chosen).sum(1)}, np.where(chosen, -1, chances)
    if probabilities.shape[1] > 2:
        columns |= {"runner-up": probabilities.columns[rest.argmax(1)], "its probability": rest.max(1)}
    return columns


def _start(folder: str | Path, outcome: str, answer: str, origin: Origin, flags: pd.Series | None) -> Page:
    reasons = pd.Series() if flags is None else flags[flags != "ok"].value_counts()
    if len(reasons):
        answer += f" The checks flag {counted(reasons.sum(), 'sample')}, whose predictions should not be trusted."
    elif flags is not None:
        answer += " The checks flag no sample."
    if is_unchecked := flags is None and not origin.held_out:
        answer += " This page has no checks of whether the model suits these samples."
    page = Page(folder, f"Predicted {outcome}", answer)
    if is_unchecked:
        page.text(_UNCHECKED, warning=True)
    page.text(_SOURCES[origin.held_out])
    if len(reasons):
        page.section("Flagged samples", "Search the table of samples for a reason to list them.")
        page.table("flags", pd.DataFrame({"Reason": reasons.index, "Samples": reasons.to_numpy()}))
    page.section("Overview")
    return page


def _finish(page: Page, table: pd.DataFrame, numbers: pd.DataFrame, terms: dict[str, str]) -> None:
    page.section("Samples", "Click a heading to sort.")
    if "flag" in table:
        terms["Flag"] = "ok, or why check-samples doubts the sample."
        table = table[[*table.columns.drop("flag"), "flag"]]
    page.terms(terms)
    page.table("predictions", table.rename(columns=str.capitalize), numbers=numbers, search=True)
    page.write()


def _class_sizes(sizes: pd.Series) -> Drawn:
    figure, axes = panels(FULL_WIDTH, 0.8 + 0.24 * len(sizes))
    axes.bar_label(axes.barh(range(len(sizes)), sizes, color=BLUE), padding=3)
    axes.set_yticks(range(len(sizes)), [short(label, 44) for label in sizes.index])
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(ylim=(len(sizes) - 0.5, -0.5), xlabel="Samples")
    return figure, pd.DataFrame({"prediction": sizes.index, "samples": sizes.to_numpy()})


def _ranked(table: pd.DataFrame, value: str, label: str, limits: tuple[float, float] | None = None) -> Drawn:
    """Each sample's ``value`` in rising order, inside its interval if it has one."""
    figure, axes = panels(FULL_WIDTH, 3.2)
    ranked, position = table.sort_values(value), np.arange(1, len(table) + 1)
    if "lower" in table:
        edges, bounds = np.arange(len(table) + 1) + 0.5, ranked[["lower", "upper"]].to_numpy().T
        axes.stairs(bounds[1], edges, baseline=bounds[0], fill=True, color=BLUE, alpha=0.15)
    flagged = (ranked["flag"] != "ok").to_numpy() if "flag" in table else np.zeros(len(table), bool)
    axes.plot(position[~flagged], ranked[value][~flagged], color=BLUE, **dots(len(table)))
    if flagged.any():
        axes.plot(position[flagged], ranked[value][flagged], "x", color=ORANGE, label="Flagged")
        axes.legend()
    axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    axes.set(xlabel="Samples, in rising order", ylabel=label, ylim=limits)
    return figure, ranked
