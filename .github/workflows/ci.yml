name: CI

on:
  pull_request:
  merge_group:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  ci:
    name: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # the upgrade test installs the released commit
          persist-credentials: false
      - name: Get the sandbox, a browser and micromamba
        run: |
          sudo apt-get update --quiet
          sudo apt-get install --yes --quiet --no-install-recommends bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          "$CONDA/bin/conda" create --yes --quiet --prefix "$RUNNER_TEMP/mamba" --override-channels -c conda-forge micromamba
          mkdir -p .tools/bin
          ln -s "$RUNNER_TEMP/mamba/bin/micromamba" .tools/bin/micromamba
          ln -s "$(command -v google-chrome)" .tools/bin/chromium
      - run: .ci/run
