"""Usage examples, provenance, Galaxy's rules and the cost of loading the plugin."""

import ast
import re

import pytest
import qiime2
from helpers import QUICK, ROOT, shell
from q2cli.core.usage import CLIUsage
from qiime2.sdk import usage

ACTIONS = sorted(qiime2.sdk.PluginManager().plugins["deepenphy"].actions)


@pytest.mark.parametrize("name", ACTIONS)
def test_examples_in_python(plugin, name):
    (example,) = plugin.actions[name].examples.values()
    example(use := usage.ExecutionUsage())
    assert all(variable.value is not None for variable in use.render().values())


def rendered(plugin, name):
    (example,) = plugin.actions[name].examples.values()
    example(use := CLIUsage())
    return use.render().strip(), use


@pytest.mark.parametrize("name", ACTIONS)
def test_examples_on_the_command_line(plugin, name, tmp_path):
    script, use = rendered(plugin, name)
    assert f"qiime deepenphy {name.replace('_', '-')}" in script
    if any(rendered(plugin, other)[0].startswith(script + "\n") for other in ACTIONS):
        return  # A longer example begins with exactly these commands, and runs them.
    for file, data in use.get_example_data():
        data.save(str(tmp_path / file))
    shell(script, tmp_path)
    assert all((tmp_path / file).exists() for file in re.findall(r"--o-\S+ (\S+)", script))


def test_provenance_cites_the_paper_and_replays(plugin, artifacts, tmp_path):
    result = plugin.actions["classify_samples"](**artifacts, **QUICK, cv=2, baselines=["none"])
    assert any(c.fields.get("doi") == "10.1109/BIBM52615.2021.9669654" for c in result.predictions.citations.values())
    result.predictions.save(str(tmp_path / "predictions.qza"))
    shell("qiime tools replay-provenance --in-fp predictions.qza --out-fp replay.sh", tmp_path)
    script = (tmp_path / "replay.sh").read_text()
    assert "qiime deepenphy classify-samples" in script and "--p-random-state 0" in script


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
        for path in (ROOT / "q2_deepenphy" / layer).glob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    top = (getattr(node, "module", None) or node.names[0].name).split(".")[0]
                    assert getattr(node, "level", 0) != 2 or top not in layers[:rank], path
                    assert layer == "actions" or not top.startswith(("qiime2", "q2_")), path
