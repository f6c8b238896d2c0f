"""What each score means, for a reader who knows bacteria."""

from ...evaluation.tasks.numbers import POOLED

_OF_CLASSES = {
    "ROC-AUC": "How often a sample of a class gets a higher probability of it than another sample does.",
    "Sensitivity": "The share of the positive samples that were called positive.",
    "Specificity": "The share of the other samples that were not called positive.",
    "Positive predictive value": "The share of the positive calls that were right. It falls where cases are rarer.",
    "Negative predictive value": "The share of the negative calls that were right.",
    "Sensitivity at 90% specificity": "At the best single threshold for all these samples, chosen afterwards.",
    "Average precision": "The positive predictive value, averaged over all sensitivities.",
    "Brier score": "The mean squared error of the positive class's probability. Lower is better.",
    "Calibration slope": "1 is ideal. Below 1 the probabilities are too sure, and above 1 too cautious.",
    "Mean error": "The mean probability of the positive class, less its true share. 0 is ideal.",
    "Balanced accuracy": "The share of each class that was called rightly, averaged over the classes.",
    "Accuracy": "The share of all samples that were called rightly.",
    "Weighted F1": "A blend of each class's sensitivity and predictive value, weighted by its size.",
    "Log loss": "How surprised the model was by the true classes. Lower is better.",
}
_OF_NUMBERS = {
    "R²": "The share of the outcome's variation that the predictions explain. Below 0 they are worse than the mean.",
    POOLED: "The same, against the mean of all samples and ignoring the folds.",
    "Correlation": "Pearson's, of the predictions with the truth. It ignores a wrong level or scale.",
    "Rank correlation": "Spearman's, which also ignores how extreme the extreme values are.",
    "RMSE": "The root of the mean squared error (MSE), in the outcome's units.",
    "MAE": "The mean absolute error, in the outcome's units.",
    "Mean error": "The mean prediction less the mean truth. 0 is ideal.",
    "Calibration slope": "1 is ideal. Below 1 the predictions are too spread out, and above 1 too cautious.",
    "Interval coverage": "The share of the true values that lie inside their prediction interval.",
}


def meanings(metrics: list[str], *, is_number: bool) -> dict[str, str]:
    known = _OF_NUMBERS if is_number else _OF_CLASSES
    return {metric: known[metric] for metric in metrics if metric in known}
