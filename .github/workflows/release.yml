# On a tag such as v1.2.3: a draft release, with an archive for each platform and their checksums.
name: Release

on:
  push:
    tags: ['v[0-9]+.[0-9]+.[0-9]+*']

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          # The oldest Ubuntu on offer, since a binary needs a glibc as new as the one that it was built with.
          - {runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: macos-15, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    env:
      NAME: kedge-${{ github.ref_name }}-${{ matrix.target }}
      RUSTUP_TOOLCHAIN: '1.95'
      # git2 needs OpenSSL. Linked in, it need not be on the user's machine.
      OPENSSL_STATIC: '1'
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install OpenSSL on Linux
        if: runner.os == 'Linux'
        # Found through pkg-config, a library under /usr is never linked in.
        run: |
          sudo apt-get update && sudo apt-get install -y libssl-dev pkg-config
          echo "OPENSSL_LIB_DIR=$(pkg-config --variable=libdir openssl)" >> "$GITHUB_ENV"
          echo "OPENSSL_INCLUDE_DIR=/usr/include" >> "$GITHUB_ENV"
      - name: Install OpenSSL on macOS
        if: runner.os == 'macOS'
        run: |
          brew install openssl@3
          echo "OPENSSL_DIR=$(brew --prefix openssl@3)" >> "$GITHUB_ENV"
      - name: Build
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          cargo build --release --locked
      - name: Check the version and the libraries
        run: |
          kedge=target/release/kedge
          if [[ $("$kedge" --version) != "kedge ${GITHUB_REF_NAME#v}" ]]; then
            echo "::error::The tag is not the version in Cargo.toml."
            exit 1
          fi
          if [[ $RUNNER_OS == Linux ]]; then libraries=$(ldd "$kedge"); else libraries=$(otool -L "$kedge"); fi
          if grep -E 'libssl|libcrypto|libgit2|libssh2|/opt/homebrew|/usr/local' <<< "$libraries"; then
            echo "::error::The binary needs a library that users may not have."
            exit 1
          fi
      - name: Pack, with man pages and completions
        run: |
          mkdir -p "$NAME/completions"
          cp target/release/kedge README.md LICENSE packaging/kedge.service "$NAME"
          "$NAME/kedge" man -o "$NAME/man/man1"
          "$NAME/kedge" completions bash > "$NAME/completions/kedge.bash"
          "$NAME/kedge" completions zsh > "$NAME/completions/_kedge"
          "$NAME/kedge" completions fish > "$NAME/completions/kedge.fish"
          tar -czf "$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: ${{ env.NAME }}.tar.gz
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum kedge-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes kedge-*.tar.gz SHA256SUMS
