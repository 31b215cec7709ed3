# `make demo` and `make test` work from a fresh clone: each installs what it needs into .tools/.

.PHONY: test test-all test-kills demo lint setup

test: setup
	cargo test --locked -- --skip system::

# Also the tests that start sshd or mount a small disk, which needs root or unprivileged user namespaces.
test-all: test
	cargo test --locked --test cli system::

test-kills: setup
	KEDGE_KILL_ROUNDS=200 cargo test --locked --test cli random_kills -- --nocapture

demo: setup
	cargo build --locked
	scripts/demo

lint:
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings

setup:
	@scripts/setup
