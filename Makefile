PYTHON ?= python3
DATABASE ?= sqlite
BIN := .venv/bin
# The tests start hundreds of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run cluster test test-slow lint proto

run: .venv/.runtime
	$(BIN)/python manage.py serve --demo

# A stand-in for a Gazette cluster, for the tutorial.
cluster: .venv/.runtime
	$(BIN)/python -m tests.support.practice_cluster

# DATABASE=postgres runs the same tests on a throwaway PostgreSQL server.
test: .venv/.development
	ALMANAC_TEST_DATABASE=$(DATABASE) $(BIN)/pytest -n 3 --dist worksteal $(ARGS)

test-slow:
	$(MAKE) test ARGS="-m slow $(ARGS)"

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

proto: .venv/.development
	PATH=$(BIN):$$PATH python -m grpc_tools.protoc -I. --python_out=. --mypy_out=. journals/spec/*.proto

.venv/.runtime: requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@

.venv/.development: .venv/.runtime requirements-dev.txt
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@
