# Every target makes the environment that it needs, when it is missing.
# The first Python on the path that is new enough: python3, python, then any python3.N.
PYTHON ?= $(shell IFS=:; for name in python3 python 'python3.[1-9][0-9]' 'python3.[1-9][0-9]t'; do \
	for folder in $$PATH; do for found in "$${folder:-.}"/$$name; do \
	"$$found" -c 'import sys; sys.exit(sys.version_info < (3, 11))' >/dev/null 2>&1 \
	&& echo "'$$found'" && exit; done; done; done)
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: reproduce test lint docs site notebook bench accuracy

reproduce: $(VENV)/.explore
	$(BIN)/fusionerr reproduce
	$(BIN)/fusionerr explore --out figures/explore.html

test: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 -rfEs

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.dev
	$(BIN)/python docs/generate.py

# A warning, such as one about a broken link, fails the build.
site: $(VENV)/.site
	rm -rf build/site
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . build/site
	@echo "Open build/site/index.html"

notebook: $(VENV)/.core
	$(BIN)/python -m docs.lecture

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks

accuracy: $(VENV)/.core
	$(BIN)/python -m benchmarks.accuracy

$(BIN)/python:
	$(if $(PYTHON),,$(error Python 3.11 or newer was not found; name one with PYTHON=...))
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.dev $(VENV)/.bench $(VENV)/.explore $(VENV)/.site: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
