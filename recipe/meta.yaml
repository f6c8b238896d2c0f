{% set project = load_file_data("../pyproject.toml", from_recipe_dir=True)["project"] %}
{% set version = load_file_regex(load_file="../q2_deepenphy/__init__.py", regex_pattern='__version__ = "(.+)"', from_recipe_dir=True) %}

package:
  name: {{ project["name"] }}
  version: {{ version.group(1) }}

source:
  path: ..

build:
  noarch: python
  script: python -m pip install . --no-deps --no-build-isolation

requirements:
  host:
    - python {{ project["requires-python"] }}
    - pip
    - setuptools >=77
  run:
    - python {{ project["requires-python"] }}
    {% for dependency in project["dependencies"] %}
    - {{ dependency | replace("torch", "pytorch") | replace("matplotlib", "matplotlib-base") | replace(">=", " >=") }}
    {% endfor %}
    - qiime2 >=2024.5
    - q2-types >=2024.5
    - q2-sample-classifier >=2024.5

test:
  imports:
    - q2_deepenphy.plugin_setup
  commands:
    # The command line's package is q2cli or rachis-cli by release, so load the plugin without it.
    - python -c "from qiime2.plugins.deepenphy.actions import classify_samples"

about:
  summary: {{ project["description"] }}
  license: {{ project["license"] }}
  license_file: LICENSE
