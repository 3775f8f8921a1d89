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
<<no_cache>>

jobs:
  work:
    name: work
    runs-on: <<runner>>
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
      <<checkout>>
      <<install>>

      # Your toolchain steps go here: the sandbox sees whatever they put on PATH.
      # The project's own dependencies belong in `setup`, in .github/autodev.yml.
      <<toolchain>>

      - name: Work
        env:
          GITHUB_TOKEN: ${{ github.token }}
          <<keys>>
          RUN: ${{ inputs.run }}
          NONCE: ${{ inputs.nonce }}
        run: exec autodev work --parcel "$RUNNER_TEMP/parcel" -- "$RUN" "$NONCE"
      - name: Hand the parcel over
        if: always()
        uses: <<upload>>
        with:
          name: parcel-${{ inputs.nonce }}
          path: ${{ runner.temp }}/parcel
          if-no-files-found: ignore
          retention-days: 7
      - name: Keep the transcripts
        if: always()
        continue-on-error: true
        uses: <<upload>>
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
    runs-on: <<runner>>
    timeout-minutes: 15
    <<tick_job>>
