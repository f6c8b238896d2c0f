"""Usage examples, provenance, Galaxy's rules and the cost of loading the plugin."""

import ast
import importlib
import importlib.util
import inspect
import re
import shlex
from dataclasses import fields

import pandas as pd
import pytest
import qiime2
from click.testing import CliRunner
from helpers import QUICK, ROOT, shell
from qiime2.sdk import usage

from q2_deepenphy import DeepEnPhyClassifier
from q2_deepenphy.actions.seeds import CAN_RECORD
from q2_deepenphy.model.options import Options

ACTIONS = sorted(qiime2.sdk.PluginManager().plugins["deepenphy"].actions)
PUBLIC = [name for name in ACTIONS if not name.startswith("_")]
CLI = "rachis_cli" if importlib.util.find_spec("rachis_cli") else "q2cli"


@pytest.mark.parametrize("name", PUBLIC)
def test_each_example_is_one_command_that_runs(plugin, name, tmp_path, monkeypatch):
    (example,) = plugin.actions[name].examples.values()
    example(use := importlib.import_module(f"{CLI}.core.usage").CLIUsage())
    (command,) = re.findall(r"^(?:qiime|rachis) (.*)", use.render().replace("\\\n", ""), re.MULTILINE)
    assert command.startswith(f"deepenphy {name.replace('_', '-')} ")
    monkeypatch.chdir(tmp_path)
    for file, data in use.get_example_data():
        data.save(file)
    done = CliRunner().invoke(
        importlib.import_module(f"{CLI}.commands").RootCommand(), [*shlex.split(command), "--verbose"]
    )
    assert done.exit_code == 0, done.output
    assert all((tmp_path / file).exists() for file in re.findall(r"--o-\S+ (\S+)", command))


def test_an_example_in_python(plugin):
    (example,) = plugin.actions["predict_regression"].examples.values()
    example(use := usage.ExecutionUsage())
    assert len(use.render()["predictions"].value.view(pd.Series)) == 40


@pytest.mark.parametrize("name", ["fit_classifier", "classify_samples", "fit_regressor", "regress_samples"])
def test_actions_take_every_option_and_pass_it_on(plugin, name):
    action, defaults = plugin.actions[name], {field.name: field.default for field in fields(Options)}
    assert defaults.items() <= DeepEnPhyClassifier().get_params().items()
    if "regress" in name:
        defaults = {k: v for k, v in defaults.items() if k not in ("class_weight", "positive_class", "specificity")}
    given = {option: action.signature.parameters[option].default for option in defaults}
    assert {option: None if value == "none" else value for option, value in given.items()} == defaults
    source = ast.parse(inspect.getsource(inspect.unwrap(action._callable)))
    (call,) = (node for node in ast.walk(source) if isinstance(node, ast.Call) and ast.unparse(node.func) == "Options")
    assert {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords} == {k: k for k in defaults}


@pytest.mark.skipif(not CAN_RECORD, reason="this framework cannot record a drawn seed")
@pytest.mark.parametrize("name", ["fit_classifier", "classify_samples"])
def test_a_drawn_seed_reaches_provenance(plugin, artifacts, name):
    from q2_deepenphy.actions.artifacts import read_model

    settings = {**QUICK, "random_state": None, **({"cv": 2} if name == "classify_samples" else {})}
    estimator = plugin.actions[name](**artifacts, **settings).sample_estimator
    seed = read_model(estimator.view(estimator.format)).record.seed
    assert f"random_state: {seed}\n" in (estimator._archiver.provenance_dir / "action/action.yaml").read_text()


def test_provenance_cites_the_paper_and_replays(plugin, artifacts, tmp_path):
    result = plugin.actions["classify_samples"](**artifacts, **QUICK, cv=2, baselines=["none"])
    assert any(c.fields.get("doi") == "10.1109/BIBM52615.2021.9669654" for c in result.predictions.citations.values())
    result.predictions.save(str(tmp_path / "predictions.qza"))
    shell("qiime tools replay-provenance --in-fp predictions.qza --out-fp replay.sh", tmp_path)
    script = (tmp_path / "replay.sh").read_text()
    assert " deepenphy classify-samples" in script and "--p-random-state 0" in script


@pytest.mark.parametrize("name", ACTIONS)
def test_signatures_suit_galaxy(plugin, name):
    signature = plugin.actions[name].signature
    for spec in [*signature.inputs.values(), *signature.parameters.values(), *signature.outputs.values()]:
        assert spec.has_description() or str(spec.qiime_type) == "Visualization"
    assert not any("Properties" in str(spec.qiime_type) for spec in signature.outputs.values())
    for spec in signature.parameters.values():
        kind = str(spec.qiime_type)
        assert "Collection" not in kind and kind.count("List[") <= 1
        if kind.startswith("List["):
            assert spec.default is None
        if kind == "Threads":
            assert spec.default == 0
        if kind.startswith("Float") and spec.default is not None:
            assert spec.default - 1e-6 in spec.qiime_type and spec.default + 1e-6 in spec.qiime_type


def test_loading_the_plugin_imports_neither_torch_nor_numba(tmp_path):
    code = (
        "import sys, q2_sample_classifier.plugin_setup; before = set(sys.modules); import q2_deepenphy.plugin_setup; "
        "print(sorted({'torch', 'numba'} & (set(sys.modules) - before)))"
    )
    assert shell(f'python -c "{code}"', tmp_path).stdout.strip() == "[]"


def test_imports_point_down_the_layout():
    layers = ["plugin_setup", "actions", "reports", "evaluation", "explanation", "estimators"]
    layers += ["model", "network", "features", "cohort", "phylogeny", "compute"]
    for rank, layer in enumerate(layers[1:], 1):
        for path in (ROOT / "q2_deepenphy" / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    top = (getattr(node, "module", None) or node.names[0].name).split(".")[0]
                    assert (
                        getattr(node, "level", 0) != len(path.relative_to(ROOT).parts) - 1 or top not in layers[:rank]
                    ), path
                    assert layer == "actions" or not top.startswith(("qiime2", "q2_")), path
