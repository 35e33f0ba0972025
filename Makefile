# Needs Python 3.11 or later and make. Everything else is installed into .venv.
PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin
# Every worker imports numba afresh, which takes seconds without bytecode.
unexport PYTHONDONTWRITEBYTECODE
SOURCES := bench plugins datasets tests docs
SITE := docs/_build
OLDEST := .venv/oldest
WITH_TORCH := .venv/torch
GPU_EXTRA := $(shell command -v nvidia-smi >/dev/null && echo ,speechbrain)
SLOWEST := real_speech resume docs every_combination

.PHONY: demo test test-torch lint docs oldest installs bench reports board baseline

demo: .venv/installed-base
	$(BIN)/speakerbench run
	@echo
	@echo "Those voices were synthetic. Next, score the same grid on real speech (a 16 MB download):"
	@echo "    $(BIN)/speakerbench run demo --dataset fsdd"

test: lint
	$(BIN)/pytest -n auto --dist worksteal

# In an environment of its own, so that `make test` shows that nothing else needs torch.
test-torch: $(WITH_TORCH)/installed
	$(WITH_TORCH)/bin/pytest -n 2 --dist worksteal tests/with_torch

lint: .venv/installed-test
	$(BIN)/ruff check $(SOURCES)
	$(BIN)/ruff format --check $(SOURCES)
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs . $(SITE)
	@echo "Open $(SITE)/docs/index.html"

# The oldest libraries that pyproject.toml allows, with the newest test tools that suit them.
oldest: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(OLDEST)
	$(BIN)/uv pip install --quiet --python $(OLDEST) --resolution lowest-direct \
		--editable '.[dask,onnx,webrtc]'
	$(BIN)/uv pip freeze --quiet --python $(OLDEST) --exclude-editable > $(OLDEST)/pins.txt
	$(BIN)/uv pip install --quiet --python $(OLDEST) --constraints $(OLDEST)/pins.txt \
		--editable '.[test]'
	$(OLDEST)/bin/speakerbench run --out $(OLDEST)/demo --no-cache
	$(OLDEST)/bin/pytest $(SLOWEST:%=--ignore-glob '*/test_%.py') $(ARGS)

# From a git URL, a wheel and an sdist. `ARGS=--help` tells how to name other Pythons.
installs: .venv/installed-test
	$(BIN)/python -m tests.installs $(ARGS)

bench: .venv/installed-bench$(GPU_EXTRA)
	$(BIN)/python -m tests.speed $(ARGS)

# Set SPEAKERBENCH_CORPORA first. Each study's page says where to get its corpus.
reports: .venv/installed-test
	$(BIN)/speakerbench study --out reports --noise noise --findings README.md $(ARGS)

board: .venv/installed-onnx
	PATH="$(CURDIR)/$(BIN):$$PATH" reports/board/submit.sh $(ARGS)
	$(BIN)/speakerbench leaderboard reports/board --out reports/board
	rm -r reports/board/tables reports/board/figures/*.pdf

baseline: .venv/installed-test
	$(BIN)/speakerbench run tests/baseline --out runs/baseline --overwrite
	cp runs/baseline/baseline.json tests/baseline/

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

# pip installs torch, as it heeds the local settings that choose a build for the CPU.
$(WITH_TORCH)/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --seed --allow-existing --python $(BIN)/python $(WITH_TORCH)
	$(WITH_TORCH)/bin/pip install --quiet --no-compile torch==2.13.0
	$(BIN)/uv pip install --quiet --python $(WITH_TORCH) --editable '.[openvino,speechbrain]' \
		hypothesis pytest pytest-xdist
	touch $@

# The demo imports a small part of the libraries, so it does not wait for the bytecode of them all.
.venv/installed-base: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[$*]'
	touch $@
