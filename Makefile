# `make demo` and `make test` work from a fresh clone: each installs what it needs into .tools/.

.PHONY: test demo lint setup

test: setup
	cargo test --locked

demo: setup
	cargo build --locked
	scripts/demo

lint:
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings

setup:
	@scripts/setup
