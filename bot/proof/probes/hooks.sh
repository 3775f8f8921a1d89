# Has Python and Node load the probes as they start.

case ":${PYTHONPATH-}:" in
    *":$AUTODEV_PROBES/python:"*) ;;
    *) export PYTHONPATH="$AUTODEV_PROBES/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
case "${PYTEST_DISABLE_PLUGIN_AUTOLOAD:+off},${PYTEST_PLUGINS-}" in
    ,* | *autodev_pytest*) ;;
    *) export PYTEST_PLUGINS="autodev_pytest${PYTEST_PLUGINS:+,$PYTEST_PLUGINS}" ;;
esac
case "${NODE_OPTIONS-}" in
    *"$AUTODEV_PROBES/node"*) ;;
    *) export NODE_OPTIONS="--require \"$AUTODEV_PROBES/node/preload.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
esac
