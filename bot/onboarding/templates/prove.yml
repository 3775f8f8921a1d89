# Proves every pull request, and marks the changed lines that no test would miss.
# It holds no secret and can write nothing, so it is safe on pull requests from forks.
name: autodev prove

on: pull_request

permissions: {}
<<no_cache>>

concurrency:
  group: autodev-prove-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  prove:
    name: prove
    # autodev's own pull requests come with their proof, and an update of a dependency has no test to show.
    if: >-
      !(startsWith(github.event.pull_request.head.ref, 'autodev/')
      && github.event.pull_request.head.repo.full_name == github.repository)
      && github.event.pull_request.user.login != 'dependabot[bot]'
      && github.event.pull_request.user.login != 'renovate[bot]'
    runs-on: <<runner>>
    timeout-minutes: 120
    permissions:
      contents: read
    steps:
      <<checkout>>
          fetch-depth: 0
      <<install>>

      # Your toolchain steps go here: the sandbox sees whatever they put on PATH.
      <<toolchain>>

      - name: Prove
        env:
          HEAD: ${{ github.event.pull_request.head.sha }}
          BASE: ${{ github.event.pull_request.base.ref }}
        run: autodev prove "$HEAD" --base "refs/remotes/origin/$BASE"
