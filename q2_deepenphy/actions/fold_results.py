"""The artifact that carries a cross-validation's predictions from its steps to its report."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from qiime2.plugin import Plugin, SemanticType, ValidationError, model

from ..evaluation.records import FoldResult, Study, read_results, write_results

if TYPE_CHECKING:
    from ..model.ensemble import Model

FoldResults = SemanticType("DeepEnPhyFoldResults")


class FoldResultsFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        try:
            read_results(self.path.read_text())
        except (ValueError, KeyError, TypeError) as error:
            raise ValidationError("These are not the results of a DeepEn-Phy cross-validation.") from error


class FinalModelFormat(model.BinaryFileFormat):
    def _validate_(self, level: str) -> None:
        """A model is checked when it is read."""


class FoldResultsDirFmt(model.DirectoryFormat):
    results = model.File("results.json", format=FoldResultsFormat)
    final_model = model.File("model.tar", format=FinalModelFormat, optional=True)


def register_fold_results(plugin: Plugin) -> None:
    plugin.register_formats(FoldResultsFormat, FinalModelFormat, FoldResultsDirFmt)
    plugin.register_semantic_types(FoldResults)
    plugin.register_artifact_class(
        FoldResults, FoldResultsDirFmt, description="Internal: every model's predictions for some test folds."
    )


def write_fold_results(
    folds: list[FoldResult], *, study: Study | None = None, final: "Model | None" = None
) -> FoldResultsDirFmt:
    result = FoldResultsDirFmt()
    (result.path / "results.json").write_text(write_results(folds, study))
    if final is not None:
        from ..model.storage.file import write_model_file

        write_model_file(final, result.path / "model.tar")
    return result


def read_fold_results(artifacts: Iterable[FoldResultsDirFmt]) -> tuple[list[FoldResult], Study | None]:
    read = [read_results((artifact.path / "results.json").read_text()) for artifact in artifacts]
    return [fold for folds, _ in read for fold in folds], next((study for _, study in read if study), None)


def read_final_model(artifact: FoldResultsDirFmt) -> "Model":
    from ..model.storage.file import read_model_file

    return read_model_file(artifact.path / "model.tar")
