name: upload-artifact
description: Hands a folder to the test GitHub.
inputs:
  name: { description: The artifact's name. }
  path: { description: The folder. }
  if-no-files-found: { description: Unused. }
  include-hidden-files: { description: Unused. }
  retention-days: { description: Unused. }
runs:
  using: composite
  steps:
    - shell: bash
      env: { NAME: "${{ inputs.name }}", FOLDER: "${{ inputs.path }}" }
      run: curl -fsS -G "$RIG/upload" --data-urlencode "name=$NAME" --data-urlencode "path=$(realpath -m "$FOLDER")"
