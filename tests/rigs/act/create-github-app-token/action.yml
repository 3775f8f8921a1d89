name: create-github-app-token
description: Has the test GitHub mint an App's token with the permissions asked for.
inputs:
  client-id: { description: The App. }
  private-key: { description: Its key. }
  permission-actions: { description: read or write }
  permission-checks: { description: read or write }
  permission-contents: { description: read or write }
  permission-issues: { description: read or write }
  permission-pull-requests: { description: read or write }
  permission-statuses: { description: read or write }
  permission-workflows: { description: write or nothing }
outputs:
  token: { description: The token., value: "${{ steps.mint.outputs.token }}" }
runs:
  using: composite
  steps:
    - id: mint
      shell: bash
      env: { ASKED: "${{ toJSON(inputs) }}" }
      run: echo "token=$(curl -fsS "$RIG/mint" --data-binary "$ASKED")" >> "$GITHUB_OUTPUT"
