name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

# None of the macOS and Windows jobs has been run yet.
jobs:
  # The tests assume sh, symbolic links and Unix sockets, so Windows has only the job below.
  tests:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install tox
      - run: tox

  # A real host, started as on a user's machine, against the scripted model.
  live:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 20
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: grep -E 'claude-code|codex|gemini-cli|copilot|opencode' tests/requirements/npm.txt | tr -d '\r' | xargs npm install --global
      - run: python -m pip install .
      - run: handrail install --trust-hooks
      - run: handrail doctor --live
      - run: handrail uninstall --yes

  # The tests with real hosts and outside tools, which need Linux's namespaces.
  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
