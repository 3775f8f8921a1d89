# Puts the hooks back after a wrapper such as `PYTHONPATH=src pytest` has replaced them.

if [ -n "${AUTODEV_PROBES-}" ] && [ -z "${AUTODEV_TESTING-}" ]; then
    . "$AUTODEV_PROBES/hooks.sh"
fi
exec "$@"
