# Each command makes its own virtual environment, with the extras that it needs.
PYTHON ?= python3

.PHONY: demo test lint docs vignettes bench

demo: .venv-demo/ready
	.venv-demo/bin/python vignettes/knit.py --out demo vignettes/quickstart.md

test: .venv-test/ready
	.venv-test/bin/python -m pytest -n auto --maxprocesses 4

lint: .venv-test/ready
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports

docs: .venv-docs/ready
	.venv-docs/bin/mkdocs build --strict

# Rewrites the output and the pictures that the README, the manual and the vignettes show.
vignettes: .venv-test/ready
	.venv-test/bin/python vignettes/knit.py README.md docs/*.md vignettes/*.md

bench: .venv-bench/ready
	.venv-bench/bin/python -m benchmarks
	.venv-bench/bin/python -m benchmarks.limits
	.venv-bench/bin/python -m benchmarks.clusters

EXTRAS_demo = examples
EXTRAS_test = test,lint
EXTRAS_docs = docs
EXTRAS_bench = bench

.PRECIOUS: .venv-%/ready
.venv-%/ready: setup.cfg
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --no-compile --editable ".[$(EXTRAS_$*)]"
	touch $@
