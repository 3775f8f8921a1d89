# Sourced before the test command. Makes every runner that the command starts, however indirectly, write a report
# into $AUTODEV_REPORTS. $AUTODEV_PROBES is this folder, and $AUTODEV_ONLY may list the files to run.
# With $AUTODEV_GO_ON, a runner that has reported its failures exits with 0, so that the command's next step runs too.

. "$AUTODEV_PROBES/hooks.sh"

# A launcher stands first on PATH and knows the real program.
autodev_launcher() {
    autodev_real=$(command -v "$1") || return 0
    printf '#!/bin/sh\nexec sh "%s" "%s" "$@"\n' "$AUTODEV_PROBES/$2" "$autodev_real" >"$AUTODEV_REPORTS/bin/$1"
    chmod +x "$AUTODEV_REPORTS/bin/$1"
}

mkdir -p "$AUTODEV_REPORTS/bin"
for autodev_program in python python3 pytest coverage uv poetry node; do
    autodev_launcher "$autodev_program" hooked.sh
done
autodev_launcher go go.sh
autodev_launcher cargo cargo.sh
export PATH="$AUTODEV_REPORTS/bin:$PATH"
