PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
READY := .venv/.ready
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env)
PYTEST := $(BIN)/python -m tests.offline $(BIN)/pytest -n 2 --dist loadgroup

.PHONY: demo test test-slow lint test-install test-image benchmark

demo: $(READY)
	$(BIN)/tracktune demo

test: $(READY)
	$(PYTEST) -m "not slow" $(TESTS)

# The cluster, the browser, long runs on real data, and searches on Ray.
test-slow: $(READY)
	$(PYTEST) -m slow $(TESTS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# These download packages: the wheel's dependencies, PyTorch and Ultralytics.
test-install: $(READY)
	$(BIN)/pytest -n 2 --dist loadfile tests/installs $(TESTS)

# Builds docker/Dockerfile without a Docker engine, and runs a cluster in it. It downloads packages.
test-image: $(READY)
	$(AS_ROOT) $(BIN)/python -m tests.image $(TESTS)

benchmark: $(READY)
	$(BIN)/python -m tests.offline $(BIN)/python -m benchmarks $(BENCHMARKS)

$(READY): pyproject.toml uv.lock | $(UV)
	$(UV) sync --frozen --compile-bytecode --python $(PYTHON)
	touch $@

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
