PYTHON ?= python$(file < .python-version)
BIN := .venv/bin

.DELETE_ON_ERROR:
.PHONY: install fairseq demo test test-services docs lint bench gpu

install: .venv/installed

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/installed: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

fairseq: install
	$(BIN)/paradise install fairseq

demo: install
	$(BIN)/paradise run demo

# Two files at a time, so each with one of torch's threads. Their many processes start sooner with bytecode.
test: install
	PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadgroup $(TESTS)

# As root, in namespaces where the services see only loopback and their own processes.
test-services: install
	unshare --net --pid --kill-child --mount-proc sh -c '$(BIN)/python -m tests.loopback && $(BIN)/python -m pytest -m services'

docker/.env:
	umask 077 && python3 -c "import secrets; [print(f'{n}_PASSWORD={secrets.token_hex()}') for n in ('PREFECT', 'POSTGRES')]" > $@

docs: install
	$(BIN)/python -m flows.recipe.reference > docs/reference.md
	$(BIN)/python -m benchmarks.page

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

BENCHMARKS ?= $(shell $(BIN)/python -c 'from benchmarks.__main__ import NAMES; print(*NAMES)')

bench: fairseq
	for name in $(BENCHMARKS); do PYTHONDONTWRITEBYTECODE= $(BIN)/python -m benchmarks $$name --record || exit; done
	$(BIN)/python -m benchmarks.page

# The GPU's tests and figures.
gpu: install
	$(BIN)/python -c 'import sys, torch; sys.exit(None if torch.cuda.is_available() else "torch finds no GPU")'
	$(BIN)/python -m pytest tests/training -k gpu
	for name in training electra; do $(BIN)/python -m benchmarks $$name --record || exit; done
	$(BIN)/python -m benchmarks.page
