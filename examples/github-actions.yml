# Copy this to .github/workflows/scope.yml. The runner's log starts empty, so every check is run
# there, and no receipt from another machine counts.
name: scope
on: pull_request
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      # Set up the project's own tools here. SCOPE_SOURCE is a variable of the repository, with the
      # address from which you install scope.
      - name: Install scope
        env:
          SOURCE: ${{ vars.SCOPE_SOURCE }}
        run: cargo install --locked --git "$SOURCE" scope-agents
      - name: Run what the changes call for
        run: |
          base="origin/$GITHUB_BASE_REF"
          scope task run --base "$base" || true
          scope report --base "$base" --format md >>"$GITHUB_STEP_SUMMARY"
          scope task gate --base "$base" --strict
