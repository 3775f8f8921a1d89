permissions:
  actions: write # dispatch work, fetch parcels, rerun flaky checks
  checks: write # wait for CI, mark unpinned lines
  contents: write # push branches and the journal, merge
  issues: write # answer, keep the dashboard, close
  pull-requests: write # open, edit, close
  statuses: write # post the proof
steps:
  <<checkout>>
  <<install>>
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
      <<variables>>
    run: autodev tick <<arguments>> || [ $? = 2 ] # 2: a run is blocked, and says so itself
