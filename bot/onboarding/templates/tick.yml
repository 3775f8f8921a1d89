# The trusted pass. It runs no agent and no test. An event only wakes it: it reads everything from GitHub again.
name: autodev

on: # zizmor: ignore[dangerous-triggers] only the default branch is checked out, and no payload is used
  push:
    branches: <<branches>>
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
    workflows:
      <<watched>>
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
<<no_cache>>

jobs:
  tick:
    name: tick
    # An event that cannot matter starts no job. Who may do what is decided in the tick.
    if: >-
      github.event_name == 'schedule' || (github.event_name == 'workflow_dispatch' && !inputs.watch)
      || (github.event_name == 'push'
        && !(github.event.sender.type == 'Bot' && contains(github.event.head_commit.message, <<records>>)))
      || (github.event_name == 'issues' && github.event.sender.type != 'Bot'
        && (contains(fromJSON(<<labels>>), github.event.label.name)
          || (!github.event.label
            && (startsWith(github.event.issue.body, '<!-- autodev:')
              <<labelled>>))))
      || (github.event_name == 'issue_comment' && github.event.sender.type != 'Bot'
        && !startsWith(github.event.comment.body, '<!-- autodev:')
        && (contains(github.event.comment.body, '/autodev')
          || (contains(github.event.comment.body, '?') && startsWith(github.event.issue.body, '<!-- autodev:pull'))
          <<labelled>>))
      || (github.event_name == 'workflow_run' && github.event.workflow_run.conclusion != 'skipped'
        && github.event.workflow_run.head_repository.full_name == github.repository)
      || (github.event_name == 'check_suite' && startsWith(github.event.check_suite.head_branch, 'autodev/'))
      || (github.event_name == 'status' && github.event.state != 'pending' && github.event.context != 'autodev/proof'
        && contains(join(github.event.branches.*.name, ' '), 'autodev/'))
    runs-on: <<runner>>
    timeout-minutes: 15
    # A burst of events shares one waiting tick. One that starts a graph must not be replaced, so it waits apart.
    concurrency: autodev-tick-${{ inputs.graph && github.run_id || 'shared' }}
    <<tick_job>>

  # No event announces the end of a check that the default token reran, or a mended base. So this job waits for them.
  watch:
    name: watch
    if: inputs.watch
    runs-on: <<runner>>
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
