name: checkout
description: A shallow clone that keeps no credentials.
inputs:
  persist-credentials: { description: Only false is supported. }
  token: { description: The job's token., default: "${{ github.token }}" }
runs:
  using: composite
  steps:
    - shell: bash
      env: { TOKEN: "${{ inputs.token }}", PERSIST: "${{ inputs.persist-credentials }}" }
      run: |
        [ "$PERSIST" = false ]
        curl -fsS "$RIG/job?name=$GITHUB_JOB"
        login=$(printf 'x-access-token:%s' "$TOKEN" | base64 -w0)
        git -c "http.extraHeader=Authorization: Basic $login" clone -q --depth 1 "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
