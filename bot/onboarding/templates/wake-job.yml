# Enterprise Server lists an artifact only once its workflow has ended, so another workflow takes the parcel.
permissions:
  actions: write # dispatch the tick
steps:
  - name: Wake the loop
    env:
      GITHUB_TOKEN: ${{ github.token }}
    run: >-
      curl --silent --show-error --fail-with-body --retry 3 --header "Authorization: Bearer $GITHUB_TOKEN"
      --header "Content-Type: application/json" --data "{\"ref\": \"$GITHUB_REF_NAME\"}"
      "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/autodev.yml/dispatches"
