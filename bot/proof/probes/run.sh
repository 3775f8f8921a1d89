# Runs command.sh so that every test runner that it starts, however indirectly, writes a report into reports/.
# This folder is a copy made for one run. request.sh and request.json say what is wanted of it:
#   only        the tests to run, where the runner can choose
#   on_failure  continue: a runner that has reported its failures exits with 0, so that the next step runs too
#               exit: it keeps its own exit code
#               stop: it stops at the first failure
#   tests_only  coverage thresholds and linters do not count
#   repeat      the runner waits, and runs once for each later request
# A runner takes the hooks out of its environment before it loads any test.

export AUTODEV_PROBES="${0%/*}"
. "$AUTODEV_PROBES/hooks.sh"
. "$AUTODEV_PROBES/jvm.sh"

# Writes a program that stands first on PATH and passes the real one to a script of ours. `_` would name the launcher.
add_launcher() {
    real=$(command -v "$1") || return 0
    printf '#!/bin/sh\nexport AUTODEV_PROBES="%s" _="%s"\nexec sh "$AUTODEV_PROBES/%s" "%s" "$@"\n' \
        "$AUTODEV_PROBES" "$real" "$2" "$real" >"$AUTODEV_PROBES/bin/$1"
}

mkdir "$AUTODEV_PROBES/bin"
for program in python python3 pytest coverage uv poetry node; do
    add_launcher "$program" launch.sh
done
for program in go cargo bun; do
    add_launcher "$program" "$program.sh"
done
chmod -R +x "$AUTODEV_PROBES/bin"

is_jvm_project && prepare_jvm
(add_hooks; PATH="$AUTODEV_PROBES/bin:$PATH" exec bash -e -c "$(cat "$AUTODEV_PROBES/command.sh")")
status=$?
is_jvm_project && collect_jvm_reports
exit $status
