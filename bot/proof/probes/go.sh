# Runs `go test` with -json, keeps the events, and prints what the caller asked for.

go=$1
shift
if [ "${1-}" != test ] || [ -z "${AUTODEV_REPORTS-}" ] || [ -n "${AUTODEV_TESTING-}" ]; then
    exec "$go" "$@"
fi
shift

for argument; do
    shift
    case $argument in
        -failfast | --failfast) ;;
        *) set -- "$@" "$argument" ;;
    esac
done

show() {
    case " $* " in
        *" -json "* | *" --json "*) cat ;;
        *) sed -e '/^{/{/"Output":"/!d;s/.*"Output":"//;s/\(\\n\)\{0,1\}"\(,"[A-Za-z]*":"[^"]*"\)*}$//;s/\\t/    /g;s/\\"/"/g;}' ;;
    esac
}

report=$(mktemp "$AUTODEV_REPORTS/go.XXXXXX")
status=$(mktemp)
{ AUTODEV_TESTING=1 "$go" test -json "$@"; echo $? >"$status"; } | tee "$report" | show "$@"
if [ -n "${AUTODEV_GO_ON-}" ] && grep -q -e '"Action":"fail"' -e '^FAIL.* failed]$' "$report"; then
    exit 0
fi
exit "$(cat "$status")"
