# shellcheck shell=bash disable=SC2154
# Ctrl-C in the rc files would leave a borrowed terminal in this shell.
[ -z "${PFR_TAB_IS_GUEST-}" ] || trap 'exit 130' INT
# Runs the agent from bash's first prompt, where it is a job like any that the user starts.
__pfr_prompt() {
  local before=$? status
  if __pfr_enter; then
    # Without this, an agent that dies of Ctrl-C takes the rest of this function with it.
    trap : INT
    # At a prompt hook bash does not pass a hang-up on to its jobs.
    local own_trap=
    trap -p EXIT >|"$__pfr_attempt/said" || :
    IFS= read -r -d '' own_trap <"$__pfr_attempt/said" || :
    trap 'for job in $(jobs -p); do kill -HUP -- "-$job"; done 2>/dev/null' EXIT
    # Ctrl-Z leaves this loop at once.
    while __pfr_settle; do
      eval "$__pfr_command" && status=0 || status=$?
      if __pfr_is_stopped "$status" || ! __pfr_report "$status"; then break; fi
    done
    trap - INT EXIT
    eval "$own_trap"
  elif [ -n "${__pfr_command-}" ] && [ -z "$(jobs -s)" ]; then
    __pfr_report UNKNOWN_STATUS || :
  fi
  return "$before"
}
