PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt
INSTALLED := .venv/.installed

.PHONY: demo quick test lint docs install schema constraints

demo: .venv/.core
	@$(BIN)/python examples/invoices/invoices.py build/demo.html

test: $(INSTALLED)
	$(BIN)/pytest -n 2 -rs --dist worksteal

# The core's tests, without those that start processes or need an extra.
quick: .venv/.core
	@test -x $(BIN)/pytest || $(PIP) pytest pytest-timeout pytest-xdist
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not slow" tests/plan tests/core tests/runs tests/safety

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy examples/*/*.py challenges/*.py
	$(BIN)/lint-imports

# Fails on a link to a page or a heading that does not exist.
docs: $(INSTALLED)
	rm -rf build/pages && mkdir -p build/pages
	cp -R README.md CHANGELOG.md CONTRIBUTING.md LICENSE docs examples static build/pages
	$(BIN)/zensical build --clean --strict
	@echo "Read it with: $(BIN)/python -m http.server --bind 127.0.0.1 --directory build/site"

install: $(INSTALLED)

schema: $(INSTALLED)
	$(BIN)/python -c 'import json, langur.saving as s; print(json.dumps(s.json_schema(), indent=1))' > docs/agent.schema.json

# Pins the newest versions that pyproject.toml allows. A scratch environment keeps stray packages out.
# The last numpy for Python 3.11 has no wheel for 3.15, where pip would compile it. Macs need older versions of some packages,
# and so does Debian 12's Python, 3.11.2.
constraints:
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	$(PYTHON) -m venv "$$scratch" && \
	"$$scratch/bin/pip" install --quiet --disable-pip-version-check -e ".[all,dev]" && \
	"$$scratch/bin/pip" list --format=freeze --exclude-editable --exclude pip --exclude setuptools \
		--disable-pip-version-check > "$$scratch/pins" && \
	sed -E -e '/^numpy==/s/$$/; python_version < "3.15"/' \
		-e '/^(bracex|soupsieve|wcmatch)==/s/$$/; python_full_version >= "3.11.5"/' \
		-e '/^(cryptography|html-to-markdown)==/s/$$/; sys_platform != "darwin"/' "$$scratch/pins" > constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Langur needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) -e .
	@touch $@

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) -e ".[all,dev]"
	@# JupyterLab brings this along. Nothing here needs it, and it adds over a second to each import of jsonschema.
	$(BIN)/pip uninstall --quiet --yes rfc3987-syntax
	@touch $@ .venv/.core
