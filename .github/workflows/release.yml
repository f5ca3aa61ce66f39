name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  build:
    runs-on: ubuntu-latest
    env:
      SCOPE_RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update -q && sudo apt-get install -qy gcc-mingw-w64-x86-64-win32
      - run: packaging/release
      - name: The tag is the crate's version
        run: test -e "target/packages/scope-agents-${GITHUB_REF_NAME#v}.tgz"
      - run: .ci/packages target/packages
      - uses: actions/upload-artifact@v5
        with:
          name: packages
          path: target/packages

  # These binaries were built on Linux, so each is run on its own system before it is offered.
  try:
    needs: build
    strategy:
      matrix:
        os: [ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: packages
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install --no-index --find-links . scope-agents
      - run: scope demo

  # A draft, which a person publishes. Nothing goes to a registry.
  draft:
    needs: try
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: packages
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes --repo "$GITHUB_REPOSITORY" ./*
        env:
          GH_TOKEN: ${{ github.token }}
