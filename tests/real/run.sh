#!/usr/bin/env bash
# Runs the tests that use real agents, shells and terminals, after installing them.
#
#   tests/real/run.sh [FILTER]
#
# The filter `macos` runs pfr's macOS code, which is a build of its own. The less used agents are
# run only by `tests/real/run.sh more_agents --include-ignored`.
#
# Needs Debian or Ubuntu, micromamba, and root or sudo. The agents go into target/agents, or into the npm
# prefix that PFR_TEST_AGENTS names. They get a dummy key and can reach only a mock API.
set -euo pipefail
cd "$(dirname "$0")/../.."

packages=(tmux zsh fish fzf direnv e2fsprogs iproute2 lsof procps kitty xvfb xauth libgl1-mesa-dri
  gnome-terminal konsole xterm dbus-x11 xdotool)
agents=(
  @anthropic-ai/claude-code@2.1.358
  @openai/codex@0.177.4
  @github/copilot@1.0.102
  @google/gemini-cli@0.72.0
)
prefix=$(realpath -m "${PFR_TEST_AGENTS:-target/agents}")

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
if ((${#missing[@]})); then
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
fi

# shellcheck source=.ci/tools.sh
. .ci/tools.sh
# shellcheck source=tests/real/more-agents.sh
. tests/real/more-agents.sh

for agent in "${agents[@]}"; do
  if ! grep -qsF "\"version\": \"${agent##*@}\"" "$prefix/node_modules/${agent%@*}/package.json"; then
    npm install --prefix "$prefix" --save-exact --no-audit --no-fund --ignore-scripts "${agents[@]}"
    # The one install script that is needed: it links Claude Code's native binary into place.
    (cd "$prefix/node_modules/@anthropic-ai/claude-code" && node install.cjs)
    break
  fi
done

# The measurement of speed is of the release build.
program=
if [[ ${1-} == pace ]]; then
  program=$(cargo build --release --message-format json-render-diagnostics |
    sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')
fi

# Builds with cargo's flags $1, and runs the tests that the other arguments name.
run_tests() {
  local features=$1 tests
  shift
  cargo build "$features" --example stand-in
  tests=$(cargo test "$features" --test real --no-run --message-format json-render-diagnostics |
    sed -n 's/.*"executable":"\([^"]*\/real-[^"]*\)".*/\1/p')
  # The only network is loopback. The scratch machines live on a /run that vanishes with the tests.
  as_root env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin PFR_TEST_AGENTS="$prefix" PFR_TEST_PROGRAM="$program" \
    unshare --net --mount sh -c 'ip link set lo up && mount -t tmpfs tmpfs /run && exec "$@"' - \
    "$tests" --test-threads 1 "$@"
}

[[ ${1-} == macos ]] || run_tests --features= "$@"
[[ ${1-macos} != macos ]] || run_tests --features=simulated-macos macos::
