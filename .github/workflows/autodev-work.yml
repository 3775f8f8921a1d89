# One lease of one run, dispatched by a tick. `work` holds the model's key and can write nothing to GitHub.
name: autodev work
run-name: ${{ inputs.run }} (lease ${{ inputs.nonce }})

on:
  workflow_dispatch:
    inputs:
      run:
        description: The run's id. A tick fills this in.
        type: string
        required: true
      nonce:
        description: The lease. A tick fills this in.
        type: string
        required: true

permissions: {}
cache-mode: none

jobs:
  work:
    name: work
    runs-on: ubuntu-24.04
    timeout-minutes: 345 # work stops by itself before its lease of 330 minutes ends
    permissions:
      actions: read # see whether another job has this lease
      contents: read
    # Service containers go here. Name each one's port under `services` in .github/autodev.yml too.
    # services:
    #   postgres:
    #     image: postgres:17
    #     env: { POSTGRES_HOST_AUTH_METHOD: trust }
    #     ports: ["5432:5432"]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] not every runner knows $/
        with:
          sandbox: true

      # Your toolchain steps go here: the sandbox sees whatever they put on PATH.
      # The project's own dependencies belong in `setup`, in .github/autodev.yml.

      - name: Work
        env:
          GITHUB_TOKEN: ${{ github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          RUN: ${{ inputs.run }}
          NONCE: ${{ inputs.nonce }}
        run: exec autodev work --parcel "$RUNNER_TEMP/parcel" -- "$RUN" "$NONCE"
      - name: Hand the parcel over
        if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: parcel-${{ inputs.nonce }}
          path: ${{ runner.temp }}/parcel
          if-no-files-found: ignore
          retention-days: 7
      - name: Keep the transcripts
        if: always()
        continue-on-error: true
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: transcripts-${{ inputs.nonce }}
          path: .autodev/local/runs
          include-hidden-files: true
          if-no-files-found: ignore
          retention-days: 7

  tick:
    name: tick
    needs: work
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      actions: write # dispatch work, fetch parcels, rerun flaky checks
      checks: write # wait for CI, mark unpinned lines
      contents: write # push branches and the journal, merge
      issues: write # answer, keep the dashboard, close
      pull-requests: write # open, edit, close
      statuses: write # post the proof
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] not every runner knows $/
      - name: Act as the GitHub App, if there is one
        id: app
        if: vars.AUTODEV_APP_CLIENT_ID != ''
        uses: actions/create-github-app-token@1b10c78c7865c340bc4f6099eb2f838309f1e8c3 # v3.1.1
        with:
          client-id: ${{ vars.AUTODEV_APP_CLIENT_ID }}
          private-key: ${{ secrets.AUTODEV_APP_PRIVATE_KEY }}
          permission-actions: write
          permission-checks: write
          permission-contents: write
          permission-issues: write
          permission-pull-requests: write
          permission-statuses: write
          permission-workflows: ${{ vars.AUTODEV_APP_WORKFLOWS }} # `write` lets it merge in a base whose workflows changed
      - name: Tick
        env:
          GITHUB_TOKEN: ${{ steps.app.outputs.token || github.token }}
          NONCE: ${{ inputs.nonce }}
        run: autodev tick --after="$NONCE" || [ $? = 2 ] # 2: a run is blocked, and says so itself
