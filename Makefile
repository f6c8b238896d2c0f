# These use the active QIIME 2 environment. Without one, or with STACK=2026 or STACK=2024.5, they build their own.
ACTIVE := $(if $(STACK),,$(shell command -v qiime))
STACK ?= 2026
VENV := $(if $(filter 2026,$(STACK)),.venv,.venv-$(STACK))
BIN := $(if $(ACTIVE),$(patsubst %/,%,$(dir $(ACTIVE))),$(CURDIR)/$(VENV)/bin)
export PATH := $(BIN):$(PATH)

.PHONY: env ready demo lint test

env: $(VENV)/installed

$(VENV)/built: toolchain/build_env.sh toolchain/pins-$(STACK).txt toolchain/sources.txt
	@toolchain/build_env.sh $(STACK) $(VENV)
	@touch $@

$(VENV)/installed: $(VENV)/built pyproject.toml
	$(VENV)/bin/pip install --quiet --no-build-isolation --editable '.[test]'
	@touch $@

# The qiime command caches plugins' signatures, and notices only changes of version.
ready: $(if $(ACTIVE),,env)
	$(if $(ACTIVE),"$(BIN)/python" -m pip install --quiet --editable '.[test]')
	@PYTHONWARNINGS=ignore "$(BIN)/qiime" dev refresh-cache

demo: ready
	@toolchain/demo.sh demo

lint: ready
	"$(BIN)/python" -m ruff check .
	"$(BIN)/python" -m ruff format --check .
	"$(BIN)/python" -m mypy

test: lint
	"$(BIN)/python" -m pytest -q -n 2 --dist loadfile $(PYTEST_ARGS)
