name: checkout
description: A clone that keeps no credentials.
inputs:
  persist-credentials: { description: Only false is supported. }
  fetch-depth: { description: With 0 it has every branch whole., default: "1" }
  token: { description: The job's token., default: "${{ github.token }}" }
runs:
  using: composite
  steps:
    - shell: bash
      env: { TOKEN: "${{ inputs.token }}", PERSIST: "${{ inputs.persist-credentials }}", DEPTH: "${{ inputs.fetch-depth }}" }
      run: |
        [ "$PERSIST" = false ]
        curl -fsS "$RIG/job?name=$GITHUB_JOB"
        login=$(printf 'x-access-token:%s' "$TOKEN" | base64 -w0)
        [ "$DEPTH" = 0 ] && depth= || depth="--depth $DEPTH"
        git -c "http.extraHeader=Authorization: Basic $login" clone -q $depth "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
