# shellcheck shell=bash
# Installs further agents, each from its makers' package into $prefix/NAME. Sourced by run.sh.
: "${prefix:?}"

from_npm() {
  step npm install --prefix "$1" --save-exact --no-audit --no-fund "${@:2}"
}

with_python() {
  from_conda "$1" python=3.12 pip
  step "$1/bin/pip" install --quiet "${@:2}"
}

cache=$prefix install_once from_conda node nodejs=24
PATH=$prefix/node/bin:$PATH
cache=$prefix install_once from_conda zellij zellij=0.43.1
cache=$prefix install_once from_npm opencode opencode-ai@1.19.5
cache=$prefix install_once from_npm pi @earendil-works/pi-coding-agent@1.11.0
cache=$prefix install_once from_npm qwen @qwen-code/qwen-code@0.24.4
if [[ " $* " == *-ignored\ * ]]; then
  cache=$prefix install_once from_npm opencode2 @opencode/cli@2.2.5
  cache=$prefix install_once from_npm kilo @kilocode/cli@7.7.7
  cache=$prefix install_once from_npm omp @oh-my-pi/pi-coding-agent@18.2.3 bun@1.5.0
  cache=$prefix install_once from_npm kimi @moonshot-ai/kimi-code@2.11.1
  cache=$prefix install_once with_python vibe mistral-vibe==3.0.2
fi
