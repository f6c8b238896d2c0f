"""The docs' ``bash`` and ``python`` blocks run, in order. Blocks marked otherwise need conda, a cluster or Galaxy."""

import re

import pytest
from helpers import ROOT, shell


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/python.md"])
def test_commands_and_code_run(page, tmp_path):
    commands, code = blocks(page, "bash"), blocks(page, "python")
    assert commands or code
    if page == "README.md":
        # Its command continues from the files that the tutorial's first steps, and `make demo`, leave.
        commands = blocks("docs/tutorial.md", "bash")[:2] + commands
    (tmp_path / "page.py").write_text("\n".join(code))
    shell("\n".join([*commands, f"python {tmp_path}/page.py"]), tmp_path)


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
