import numpy as np
import pandas as pd
import pytest

from q2_deepenphy.evaluation.scoring import Context, evaluate_classes, evaluate_values
from q2_deepenphy.reports.accuracy import answer, write_accuracy

IDS = [f"s{k}" for k in range(200)]
TRUTH, NOISE = (pd.Series(values, IDS, name="bmi") for values in np.random.default_rng(0).normal(size=(2, 200)))
GROUPS = pd.Series(np.arange(200) // 10, IDS, name="cage")


@pytest.mark.parametrize(
    ("predictions", "context", "said", "unsaid"),
    [
        (TRUTH + NOISE / 2, Context(), ["bmi better than chance", "assumed independent"], "baseline"),
        (NOISE / 10, Context(GROUPS), ["no better than chance"], "independent"),
        (TRUTH + NOISE / 2, Context(baselines={"Ridge": TRUTH.to_frame()}), ["A baseline did better: Ridge"], "noise"),
        (TRUTH + NOISE / 2, Context(baselines={"Ridge": NOISE.to_frame()}), ["beat every baseline"], "did better"),
        (TRUTH + NOISE / 2, Context(permuted=[0.0] * 99), ["bmi better than chance", "p = 0.01"], "no better"),
        (TRUTH + NOISE / 2, Context(permuted=[0.0, 1.0, 0.0]), ["no better than chance", "p = 0.5"], "baseline"),
    ],
)
def test_the_answer_gives_bad_news_too(predictions, context, said, unsaid):
    text = answer(evaluate_values(predictions, TRUTH, None, context))
    assert all(phrase in text for phrase in said) and unsaid not in text, text


def test_intervals_widen_when_samples_repeat():
    truth, predictions = (pd.Series(np.repeat(values[:20].to_numpy(), 10), IDS) for values in (TRUTH, TRUTH + NOISE))
    plain, grouped = (evaluate_values(predictions, truth, None, Context(g)).scores.loc["MAE"] for g in (None, GROUPS))
    assert grouped["high"] - grouped["low"] > 2.5 * (plain["high"] - plain["low"])


@pytest.mark.parametrize("classes", [["a"], ["a", "new"], ["a", "b", None]])
@pytest.mark.parametrize("with_probabilities", [False, True])
def test_an_outside_cohort_may_have_other_classes(classes, with_probabilities, tmp_path):
    chances = pd.DataFrame({"a": NOISE.rank(pct=True), "b": 1 - NOISE.rank(pct=True)})
    truth = pd.Series(np.resize(np.array(classes), 200), IDS, name="status")
    result = evaluate_classes(chances.idxmax(axis=1), truth, chances if with_probabilities else None, Context())
    write_accuracy(tmp_path, result, None)
    assert result.scores.at["Accuracy", "value"] == pytest.approx(
        (chances.idxmax(axis=1) == truth).sum() / truth.count()
    )
    assert pd.read_csv(tmp_path / "confusion.tsv", sep="\t")["samples"].sum() == truth.count()


def test_the_wrong_truth_column():
    with pytest.raises(ValueError, match="none of the predicted"):
        evaluate_classes(pd.Series("a", IDS), GROUPS, None, Context())
