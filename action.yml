name: autodev
description: Installs the `autodev` command for the job's later steps, and leaves the job's own Python as it is.

inputs:
  package:
    description: A wheel or a git URL to install. The default is this action's own source.
    default: ""
  sandbox:
    description: Whether to set up bubblewrap too, which a job that runs agents or tests needs.
    default: "false"

runs:
  using: composite
  steps:
    - name: Install autodev
      shell: bash
      env:
        PACKAGE: ${{ inputs.package }}
      run: | # zizmor: ignore[github-env] the folder that goes on PATH is made here
        home="$RUNNER_TEMP/autodev"
        pins="$home/constraints.txt"
        mkdir -p "$home/bin"
        cp "$GITHUB_ACTION_PATH/constraints.txt" "$pins"
        # -I and --no-config: nothing in the repository may stand in for pip, or redirect uv.
        python3 -I -m pip install --quiet --disable-pip-version-check --no-cache-dir --no-compile \
          --target "$home/uv" --constraint "$pins" uv
        uv() { "$home/uv/bin/uv" --quiet --no-config --no-cache "$@"; }
        uv venv --no-project --python '>=3.11' "$home/venv"
        uv pip install --python "$home/venv" --constraints "$pins" --build-constraints "$pins" \
          -- "${PACKAGE:-$GITHUB_ACTION_PATH}"
        ln -s "$home/venv/bin/autodev" "$home/bin/autodev"
        echo "$home/bin" >> "$GITHUB_PATH"

    - name: Set up the sandbox
      if: inputs.sandbox == 'true'
      shell: bash
      run: |
        install() { sudo apt-get install --yes --quiet --no-install-recommends bubblewrap; }
        works() { bwrap --unshare-all --unshare-user --ro-bind / / true; }
        command -v bwrap > /dev/null || install || { sudo apt-get update --quiet && install; }
        # Ubuntu 24.04 and later deny bubblewrap the user namespaces that it needs.
        works 2> /dev/null || { sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0 && works; }
