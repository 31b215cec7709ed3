# `make demo` and `make test` work from a fresh clone: each installs what it needs into .tools/.

.PHONY: test test-all test-kills test-faults test-differential demo lint lint-without-building bench setup cloudify moto wheels

# All but `make demo` need Python: 3.11 or later.
PYTHON ?= python3
LINTERS = .tools/linters
CLOUDIFY = .tools/cloudify

# The tests in `system` need the AWS provider and moto, Temporal, Gitea, Chromium, the checkers or an old engine, start sshd,
# or mount a small disk. The last needs root or unprivileged user namespaces, and the power cut needs root and a loop device.
SKIP = --skip system::

test: setup cloudify
	cargo test --locked -- $(SKIP)

test-all: moto wheels .tools/aws-wheels
	@scripts/setup --all
	$(MAKE) test SKIP=
	cargo test --locked --test cli -- --ignored system::plugins system::workers
	scripts/check-package

test-kills: setup
	KEDGE_KILL_ROUNDS=1000 cargo test --locked --test cli random_kills -- --nocapture

test-faults: setup
	KEDGE_ALL_FAULTS=1 cargo test --locked --test cli io_faults -- --nocapture

# Every case of tests/differential, or those that CASES names. Two need the AWS provider and moto.
test-differential: moto
	@scripts/setup --all
	KEDGE_CASES='$(CASES)' cargo test --locked --test cli differential::whole -- --ignored --nocapture

demo: setup
	cargo build --locked
	scripts/demo

lint: lint-without-building
	cargo clippy --locked --all-targets -- -D warnings

lint-without-building:
	@PYTHON=$(PYTHON) scripts/python-env $(LINTERS) ruff==0.17.5 mypy==2.4.1
	cargo fmt --check
	$(LINTERS)/bin/ruff check --no-cache .
	$(LINTERS)/bin/mypy --strict --cache-dir $(LINTERS)/cache scripts/compare-parsers
	$(LINTERS)/bin/mypy --strict --cache-dir $(LINTERS)/cache scripts/bench-parser
	$(LINTERS)/bin/mypy --strict --cache-dir $(LINTERS)/cache plugins/python
	$(LINTERS)/bin/mypy --strict --cache-dir $(LINTERS)/cache plugins/uploaded
	$(LINTERS)/bin/mypy --strict --cache-dir $(LINTERS)/cache scripts/bench-server
	$(LINTERS)/bin/mypy --strict --cache-dir $(LINTERS)/cache scripts/bench-runs

bench: cloudify moto
	@scripts/setup --all
	cargo build --locked --release
	$(CLOUDIFY)/bin/python scripts/bench-runs target/release/kedge .tools
	$(CLOUDIFY)/bin/python scripts/bench-parser target/release/kedge $(CLOUDIFY)/bin/python
	$(CLOUDIFY)/bin/python scripts/bench-server target/release/kedge .tools/env/bin/temporal

setup:
	@scripts/setup

# Cloudify needs pkg_resources, which later versions of setuptools lack.
cloudify:
	@PYTHON=$(PYTHON) scripts/python-env $(CLOUDIFY) cloudify==7.0.5 'cloudify-common[dispatcher]==7.0.5' setuptools==80.9.0

moto:
	@PYTHON=$(PYTHON) scripts/python-env .tools/moto 'moto[server]==5.2.7'

# The tests install plugins from these folders alone. The list is that of plugins/uploaded/install_plugin.py.
PLUGIN_BASE = 'cloudify-common[dispatcher]>=7.0.2,<7.1' 'setuptools<81' wheel
BUILD_WHEELS = $(CLOUDIFY)/bin/python -m pip wheel --quiet --disable-pip-version-check --wheel-dir $@.partial $(PLUGIN_BASE)

wheels: .tools/wheels

.tools/wheels: | cloudify
	$(BUILD_WHEELS) && mv $@.partial $@

.tools/aws-wheels: | cloudify
	$(BUILD_WHEELS) cloudify-aws-plugin==3.1.7 && mv $@.partial $@
