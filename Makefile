PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test lint test-install benchmark

demo: $(READY)
	$(BIN)/tracktune demo

test: $(READY)
	$(BIN)/python -m tests.offline $(BIN)/pytest -n 2 --dist loadgroup $(TESTS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# These download packages: the wheel's dependencies, and PyTorch.
test-install: $(READY)
	$(BIN)/pytest tests/installs $(TESTS)

benchmark: $(READY)
	$(BIN)/python -m tests.offline $(BIN)/python -m benchmarks $(BENCHMARKS)

$(READY): pyproject.toml uv.lock | $(UV)
	$(UV) sync --frozen --compile-bytecode --python $(PYTHON)
	touch $@

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
