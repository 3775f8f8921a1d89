# Functions that the shell probes share.

. "$AUTODEV_PROBES/request.sh"
node_hook="--require \"$AUTODEV_PROBES/node/preload.cjs\""

# Has Python and Node load the probes as they start.
add_hooks() {
    case ":${PYTHONPATH-}:" in
        *":$AUTODEV_PROBES/python:"*) ;;
        *) export PYTHONPATH="$AUTODEV_PROBES/python${PYTHONPATH:+:$PYTHONPATH}" ;;
    esac
    case "${PYTEST_DISABLE_PLUGIN_AUTOLOAD:+off},${PYTEST_PLUGINS-}" in
        ,* | *autodev_pytest*) ;;
        *) export PYTEST_PLUGINS="autodev_pytest${PYTEST_PLUGINS:+,$PYTEST_PLUGINS}" ;;
    esac
    case "${NODE_OPTIONS-}" in
        *"$node_hook"*) ;;
        *) export NODE_OPTIONS="$node_hook${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
    esac
}

# Takes an entry out of a variable that holds a list: name, separator, entry.
remove_entry() {
    eval "list=\$2\${$1-}\$2"
    case $list in
        *"$2$3$2"*) list="${list%%"$2$3$2"*}$2${list#*"$2$3$2"}" ;;
        *) return ;;
    esac
    list=${list#"$2"}
    list=${list%"$2"}
    if [ -n "$list" ]; then export "$1=$list"; else unset "$1"; fi
}

# Runs a command in the environment that it would have had without the probes.
without_hooks() (
    remove_entry PATH : "$AUTODEV_PROBES/bin"
    remove_entry PYTHONPATH : "$AUTODEV_PROBES/python"
    remove_entry PYTEST_PLUGINS , autodev_pytest
    remove_entry NODE_OPTIONS " " "$node_hook"
    unset AUTODEV_PROBES
    exec "$@"
)

# Makes an empty report for this runner, and prints its path.
new_report() {
    mktemp "$AUTODEV_PROBES/reports/$1.XXXXXX"
}

# Exits as the request says: the runner's exit code, a pattern that matches a failure, and the report.
finish() {
    if [ "$on_failure" = continue ] && grep -q -E "$2" "$3"; then
        exit 0
    fi
    exit "$1"
}
