# The trusted pass. It runs no agent and no test. An event only wakes it: it reads everything from GitHub again.
name: autodev

on: # zizmor: ignore[dangerous-triggers] only the default branch is checked out, and no payload is used
  push:
    branches: [main]
    paths:
      - requirements/requirements.json
      - requirements/seeds.json
      - .github/autodev.yml
  issues:
    types: [labeled, unlabeled, edited, closed, reopened]
  issue_comment:
    types: [created]
  workflow_run:
    # The review relay, and the `name` of each workflow that checks pull requests.
    workflows: [autodev review, CI]
    branches: ["autodev/**"]
    types: [completed]
  check_suite:
    types: [completed]
  status:
  schedule:
    - cron: "17 */3 * * *" # catches whatever no event announced
  workflow_dispatch:
    inputs:
      graph:
        description: A graph to start, by name. Leave it empty to wake the loop only.
        type: string
      input:
        description: The graph's input, as JSON.
        type: string
      watch:
        description: A workflow run whose end, or a commit whose successor, should wake the loop. A tick fills this in.
        type: string

permissions: {}
cache-mode: none

jobs:
  tick:
    name: tick
    # An event that cannot matter starts no job. Who may do what is decided in the tick.
    if: >-
      github.event_name == 'schedule' || (github.event_name == 'workflow_dispatch' && !inputs.watch)
      || (github.event_name == 'push'
        && !(github.event.sender.type == 'Bot' && contains(github.event.head_commit.message, 'chore: record the backlog''s progress')))
      || (github.event_name == 'issues' && github.event.sender.type != 'Bot'
        && (contains(fromJSON('["autodev", "autodev:swarm"]'), github.event.label.name)
          || (!github.event.label
            && (startsWith(github.event.issue.body, '<!-- autodev:')
              || contains(github.event.issue.labels.*.name, 'autodev')
              || contains(github.event.issue.labels.*.name, 'autodev:swarm')))))
      || (github.event_name == 'issue_comment' && github.event.sender.type != 'Bot'
        && !startsWith(github.event.comment.body, '<!-- autodev:')
        && (contains(github.event.comment.body, '/autodev')
          || (contains(github.event.comment.body, '?') && startsWith(github.event.issue.body, '<!-- autodev:pull'))
          || contains(github.event.issue.labels.*.name, 'autodev')
          || contains(github.event.issue.labels.*.name, 'autodev:swarm')))
      || (github.event_name == 'workflow_run' && github.event.workflow_run.conclusion != 'skipped'
        && github.event.workflow_run.head_repository.full_name == github.repository)
      || (github.event_name == 'check_suite' && startsWith(github.event.check_suite.head_branch, 'autodev/'))
      || (github.event_name == 'status' && github.event.state != 'pending' && github.event.context != 'autodev/proof'
        && contains(join(github.event.branches.*.name, ' '), 'autodev/'))
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    # A burst of events shares one waiting tick. One that starts a graph must not be replaced, so it waits apart.
    concurrency: autodev-tick-${{ inputs.graph && github.run_id || 'shared' }}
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
          GRAPH: ${{ inputs.graph }}
          INPUT: ${{ inputs.input }}
        run: autodev tick --graph="$GRAPH" --input="$INPUT" || [ $? = 2 ] # 2: a run is blocked, and says so itself

  # No event announces the end of a check that the default token reran, or a mended base. So this job waits for them.
  watch:
    name: watch
    if: inputs.watch
    runs-on: ubuntu-24.04
    timeout-minutes: 185 # by then the schedule has woken a tick
    permissions:
      actions: write # read the run, dispatch the tick
      contents: read # see the default branch move
    steps:
      - name: Wait, and wake the loop
        env:
          GITHUB_TOKEN: ${{ github.token }}
          WATCH: ${{ inputs.watch }}
        run: |
          api() {
            curl --silent --show-error --fail --retry 3 --header "Authorization: Bearer $GITHUB_TOKEN" \
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$1" "${@:2}"
          }
          answer=
          if [[ ${#WATCH} -ge 40 ]]; then
            while [[ $SECONDS -lt 1200 ]] && answer=$(api "git/ref/heads/$GITHUB_REF_NAME") && [[ $answer == *"$WATCH"* ]]; do
              sleep 20
            done
          else
            until [[ $answer =~ \"status\":\ ?\"completed\" ]]; do
              sleep 20
              answer=$(api "actions/runs/$WATCH") || break
            done
          fi
          api actions/workflows/autodev.yml/dispatches --header "Content-Type: application/json" \
            --data "{\"ref\": \"$GITHUB_REF_NAME\"}"
