# shellcheck shell=bash
# Shared by the scripts in this folder.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/pfr-ci

step() {
  printf '\n==> %s\n' "$*"
  "$@"
}

# Runs `INSTALLER FOLDER PACKAGE...` for a folder of the cache, unless a finished run already has.
install_once() {
  local installer=$1 folder=$cache/$2
  shift 2
  [[ $(cat "$folder/.installed" 2>/dev/null) != "$*" ]] || return 0
  rm -rf "$folder"
  "$installer" "$folder" "$@"
  echo "$*" >"$folder/.installed"
}

from_conda() {
  step micromamba create --quiet --yes --channel conda-forge --prefix "$@"
}

from_pypi() {
  # A bare Debian has no Python, and its python3 package cannot make a venv.
  install_once from_conda python python=3.12
  step "$cache/python/bin/python" -m venv "$1"
  step "$1/bin/pip" install --quiet --no-deps "${@:2}"
}
