# Runs `bun test` with its JUnit reporter.

bun=$1
shift
[ "${1-}" = test ] || exec "$bun" "$@"
shift
. "$AUTODEV_PROBES/hooks.sh"

for argument; do
    shift
    case $argument in
        --bail | --bail=*) ;;
        *) set -- "$@" "$argument" ;;
    esac
done
[ "$on_failure" = stop ] && set -- --bail "$@"

report=$(new_report bun)
xml=$(mktemp "$AUTODEV_PROBES/junit.XXXXXX")
without_hooks "$bun" test "$@" --reporter=junit --reporter-outfile="$xml"
status=$?
{ pwd -P; cat "$xml"; } >"$report"
finish $status '<failure' "$report"
