name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
      - run: rustup default 1.95
      - run: cargo fmt --check
      - run: cargo clippy -- -D warnings
      - run: cargo clippy --all-targets -- -D warnings
        if: runner.os == 'Linux'
      - run: cargo test --locked
      - run: cargo build --release --locked
      - run: target/release/scope demo
        shell: bash
      - uses: actions/upload-artifact@v5
        with:
          name: scope-${{ runner.os }}-${{ runner.arch }}
          path: target/release/scope${{ runner.os == 'Windows' && '.exe' || '' }}
          if-no-files-found: error
