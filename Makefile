BIN := .venv/bin
# Tests start hundreds of processes, which should not each compile the source.
PYTEST := env -u PYTHONDONTWRITEBYTECODE $(BIN)/pytest --numprocesses=3 --dist=loadfile
QUICK := not (slow or thorough or services or formats or walks or docs)

.PHONY: up test test-heavy test-slow test-postgres test-services test-formats test-thorough test-audits test-compose test-trainers test-engine test-training test-training-nodes test-walks test-docs install lint bubblewrap

# Pass options like this: make up ARGS="--port 9000"
up: .venv/has-clients bubblewrap
	@exec $(BIN)/rollyard up $(ARGS)

# Its tests often wait for a hub, so three workers leave two cores idle for part of the time.
test: install
	$(PYTEST) --numprocesses=4 -m "$(QUICK) and not heavy" $(ARGS)

test-heavy: install
	$(PYTEST) -m "$(QUICK) and heavy" $(ARGS)

test-slow: install
	$(PYTEST) -m "slow and not (thorough or trainers or engine or services or formats or walks)" $(ARGS)

test-postgres: install
	TEST_POSTGRES=1 $(PYTEST) -m "database and $(QUICK)" $(ARGS)

# In the files' own order, since the fault tests are few and long, and would otherwise come last.
test-services: install
	$(PYTEST) --no-loadscope-reorder -m "services and not (compose or formats or walks)" $(ARGS)

test-formats: install
	$(PYTEST) -m "formats and not thorough" $(ARGS)

test-thorough: install
	$(PYTEST) -m "thorough and not walks" --ignore=tests/audits $(ARGS)

test-audits: install
	$(PYTEST) --numprocesses=2 --dist=load -m thorough tests/audits $(ARGS)

test-compose: install
	$(BIN)/pytest -m compose tests/compose $(ARGS)

test-trainers: install .venv-trainers/has-packages
	$(PYTEST) --numprocesses=2 tests/trainers $(ARGS)

test-engine: .venv/has-dev .venv-engine/has-packages
	.venv-engine/bin/python -m pytest -m engine tests/inference/engine $(ARGS)

test-training: install .venv-engine/has-packages
	env -u PYTHONDONTWRITEBYTECODE .venv-engine/bin/python -m pytest --numprocesses=2 --dist=loadfile \
		-m engine tests/training $(ARGS)

test-training-nodes: install .venv-engine/has-packages
	.venv-engine/bin/python -m pytest tests/training/hosted/test_two_nodes.py $(ARGS)

test-walks: install .venv-engine/has-packages
	env -u PYTHONDONTWRITEBYTECODE .venv-engine/bin/python -m pytest --numprocesses=2 --dist=loadfile \
		tests/walks $(ARGS)

test-docs: install
	$(BIN)/pytest tests/docs $(ARGS)

install: .venv/has-dev bubblewrap

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	@scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && export ROLLYARD_DATA="$$scratch" && \
		set -x && $(BIN)/mypy && $(BIN)/python manage.py makemigrations --check --dry-run

bubblewrap:
	@sh scripts/install-bubblewrap

$(BIN)/pip:
	@sh scripts/make-venv

.venv/has-%: pyproject.toml | $(BIN)/pip
	@echo "Installing Rollyard into .venv. The first time takes a minute or two."
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@

# TRL and Inspect are heavy, so they stay out of .venv.
.venv-trainers/has-packages: tests/trainers/requirements.txt | $(BIN)/pip
	@echo "Installing TRL and Inspect into .venv-trainers. That takes a few minutes."
	@$(BIN)/python -m venv .venv-trainers
	@.venv-trainers/bin/pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	@touch $@

# PyTorch stays out of .venv too. This one holds only the `train` extra, and sees the rest there.
.venv-engine/has-packages: tests/inference/engine/requirements.txt | .venv/has-dev
	@echo "Installing PyTorch and transformers into .venv-engine."
	@$(BIN)/python -m venv .venv-engine
	@site=$$(cd .venv && echo lib/python*/site-packages) && \
		echo "import site; site.addsitedir('$(CURDIR)/.venv/$$site')" > ".venv-engine/$$site/hub.pth"
	@.venv-engine/bin/pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	@touch $@
