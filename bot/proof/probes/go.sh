# Runs `go test` with -json, keeps the events, and prints what the caller asked for.

go=$1
shift
[ "${1-}" = test ] || exec "$go" "$@"
shift
. "$AUTODEV_PROBES/hooks.sh"

patterns= packages= filtered=
for argument; do
    shift
    case $argument in
        -failfast | --failfast) ;;
        -run | -run=* | --run | --run=*) filtered=1 && set -- "$@" "$argument" ;;
        -*) set -- "$@" "$argument" ;;
        ./... | ./*/...)
            # After a flag that takes packages, such as -coverpkg, a pattern is that flag's value.
            if [ -z "$only_files" ] || [ "${previous-}" = -coverpkg ]; then
                set -- "$@" "$argument"
            else
                chosen=$("$go" list -e "$argument" | grep -F -x "$only_files")
                patterns=1 packages=$packages$chosen
                set -- "$@" $chosen
            fi
            ;;
        *) set -- "$@" "$argument" ;;
    esac
    previous=$argument
done
[ -n "$patterns" ] && [ -z "$packages" ] && set -- -run '^$' "$@" ./... && filtered=1
[ -n "$go_pattern" ] && [ -z "$filtered" ] && set -- -run "$go_pattern" "$@"
[ -n "$tests_only" ] && set -- -vet=off "$@"
[ "$on_failure" = stop ] && set -- -failfast "$@"

show() {
    case " $* " in
        *" -json "* | *" --json "*) cat ;;
        *) sed -e '/^{/{/"Output":"/!d;s/.*"Output":"//;s/\(\\n\)\{0,1\}"\(,"[A-Za-z]*":"[^"]*"\)*}$//;s/\\t/    /g;s/\\"/"/g;}' ;;
    esac
}

report=$(new_report go)
status=$(mktemp "$AUTODEV_PROBES/status.XXXXXX")
{ without_hooks "$go" test -json "$@"; echo $? >"$status"; } | tee "$report" | show "$@"
finish "$(cat "$status")" '"Action":"fail"|^FAIL.* failed]$' "$report"
