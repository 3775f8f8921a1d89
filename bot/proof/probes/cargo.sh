# Runs `cargo test` so that it names every test and goes on past a failing target, and keeps what it prints.

cargo=$1
shift
toolchain=
case "${1-}" in +*) toolchain=$1 && shift ;; esac
if [ "${1-}" != test ] || [ -z "${AUTODEV_REPORTS-}" ] || [ -n "${AUTODEV_TESTING-}" ]; then
    exec "$cargo" $toolchain "$@"
fi
shift

for argument; do
    shift
    case $argument in
        -q | --quiet | -v | -vv | --verbose | --format=terse | --no-fail-fast) ;;
        *) set -- "$@" "$argument" ;;
    esac
done

export AUTODEV_TESTING=1 CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false
report=$(mktemp "$AUTODEV_REPORTS/cargo.XXXXXX")
status=$(mktemp)
pwd -P >"$report"
{ "$cargo" $toolchain test --no-fail-fast "$@" 2>&1; echo $? >"$status"; } | tee -a "$report"
if [ -n "${AUTODEV_GO_ON-}" ] && grep -q '^test result: .*FAILED' "$report"; then
    exit 0
fi
exit "$(cat "$status")"
