# Starts Python or Node with the hooks, even after a line such as `PYTHONPATH=src pytest` has replaced them.

. "$AUTODEV_PROBES/hooks.sh"
add_hooks

program=$1
shift
# With -I, Python ignores PYTHONPATH.
case "${program##*/} ${1-} ${2-}" in
    python*" -Im "*) shift && set -- -I "$AUTODEV_PROBES/python/autodev_startup.py" "$@" ;;
    python*" -I -m") shift 2 && set -- -I "$AUTODEV_PROBES/python/autodev_startup.py" "$@" ;;
esac
exec "$program" "$@"
