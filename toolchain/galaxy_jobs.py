"""Run the test of each Galaxy tool in a folder, as Galaxy would hand it to q2galaxy. Usage: galaxy_jobs.py SUITE"""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree


def fields(form, test, data):
    """The form's values: the test's where it sets one, and otherwise the default."""
    result = {}
    for field in form:
        name = field.get("name")
        given = [node for node in test if node.get("name") == name]
        own = given[0] if given else ElementTree.Element("unset")
        if field.tag == "repeat":
            result[name] = [fields(field, node, data) for node in given]
        elif field.tag == "section":
            result[name] = fields(field, test, data)  # A test names a section's fields as if it were not there.
        elif field.tag == "conditional":
            choice = fields(field[:1], own, data)
            case = next(case for case in field.findall("when") if case.get("value") in choice.values())
            result[name] = choice | fields(case, own, data)
        else:
            result[name] = value(field, own.get("value"), data)
    return result


def value(field, text, data):
    kind = field.get("type")
    if kind == "data":
        file = {"staging_path": text, "source_path": text and str(data / text)}
        return [file] if field.get("multiple") else file
    if kind == "data_column":
        return [text]
    if kind == "select":
        return text or field.find("option[@selected]").get("value")
    if kind == "boolean":
        return (text or field.get("checked", "")).lower() in ("true", field.get("truevalue", "true").lower())
    text = text or field.get("value")
    return {"integer": int, "float": float}.get(kind, str)(text) if text else None


def run(path):
    tool, action = ElementTree.parse(path), path.stem.removeprefix("qiime2__deepenphy__")
    test = tool.find("tests/test")
    if test is None:
        print(f"{action}: an internal step, with no test")
        return action.startswith("_")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.json").write_text(json.dumps(fields(tool.find("inputs"), test, path.parent / "test-data")))
        done = subprocess.run(["q2galaxy", "run", "deepenphy", action, "job.json"], cwd=folder, capture_output=True)
        good = all(Path(folder, output.get("from_work_dir")).exists() for output in tool.find("outputs"))
    print(f"{action}: {'ran' if good else done.stderr.decode()}", flush=True)
    return good and not done.returncode


if __name__ == "__main__":
    tools = sorted(Path(sys.argv[1]).resolve().glob("*.xml"))
    with ThreadPoolExecutor(2) as pool:
        sys.exit(not (all(list(pool.map(run, tools))) and tools))
