# shellcheck shell=sh disable=SC1090,SC2154
until [ -e "$0.run" ]; do
  if [ ! -e "$0" ] || ! kill -0 "$pfr" 2>/dev/null; then exit; fi
  sleep 0.05
done
. "$0.run"
