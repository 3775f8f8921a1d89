# Runs `cargo test` or `cargo nextest run` so that it names every test, and keeps what it prints.

cargo=$1
shift
toolchain=
case "${1-}" in +*) toolchain=$1 && shift ;; esac
case "${1-} ${2-}" in
    "test "* | "t "*) runner=cargo command=test && shift ;;
    "nextest run" | "nextest r") runner=nextest command="nextest run --status-level all --color never" && shift 2 ;;
    *) exec "$cargo" $toolchain "$@" ;;
esac
. "$AUTODEV_PROBES/hooks.sh"

separator=--
for argument; do
    shift
    case $argument in
        -q | --quiet | -v | -vv | --verbose | --format=terse | --no-fail-fast | --fail-fast) ;;
        --status-level=* | --color=*) ;;
        --status-level | --color) drop_value=1 ;;
        --) separator= && set -- "$@" -- ;;
        --lib | --bin* | --test | --test=* | --tests | --doc | --example* | --bench* | --all-targets)
            cargo_targets= && set -- "$@" "$argument"
            ;;
        *) if [ -n "${drop_value-}" ]; then drop_value=; else set -- "$@" "$argument"; fi ;;
    esac
done
[ "$on_failure" = stop ] || command="$command --no-fail-fast"
if [ -n "$cargo_names" ]; then
    [ $runner = nextest ] && command="$command --no-tests=pass"
    set -- "$@" $separator $cargo_names
fi
[ $runner = cargo ] && command="--config term.quiet=false --config term.verbose=false $command"

report=$(new_report $runner)
status=$(mktemp "$AUTODEV_PROBES/status.XXXXXX")
run() {
    pwd -P >"$report"
    { without_hooks "$cargo" $toolchain $command "$@" 2>&1; echo $? >"$status"; } | tee -a "$report"
}
run $cargo_targets "$@"
# A manifest may give a test file's target another name, or the file may be another package's.
[ -n "$cargo_targets" ] && grep -q -E 'error.*: no (test target|library targets)' "$report" && run --tests "$@"
finish "$(cat "$status")" '^test result: .*FAILED|^ +Summary .* (failed|timed out)' "$report"
