# shellcheck shell=bash
# The steps of a tab in bash, zsh or sh. They are defined before the rc files, out of reach of aliases.
__pfr_enter() {
  [ -n "${PFR_TAB_ATTEMPT-}" ] || return 1
  __pfr_program=$PFR_TAB_PROGRAM __pfr_attempt=$PFR_TAB_ATTEMPT __pfr_launcher=$PFR_TAB_LAUNCHER
  __pfr_directory=$PFR_TAB_DIRECTORY __pfr_is_guest=${PFR_TAB_IS_GUEST-}
  PATH=$PATH:$PFR_TAB_PATH
  [ "${TMUX-}" != NO_SERVER ] || unset TMUX
  [ "${ZELLIJ-}" != NO_SERVER ] || unset ZELLIJ
  unset PFR_TAB_PROGRAM PFR_TAB_ATTEMPT PFR_TAB_LAUNCHER PFR_TAB_DIRECTORY PFR_TAB_PATH PFR_TAB_IS_GUEST DISABLE_AUTO_UPDATE
}
__pfr_settle() {
  # An rc file may have changed directory, or made `cd` a function.
  if [ -n "${ZSH_VERSION-}" ]; then builtin cd -- "$__pfr_directory" || :; else command cd -- "$__pfr_directory" || :; fi
  if typeset -f _direnv_hook >/dev/null 2>&1; then _direnv_hook || :; fi
  # Through a file, since a pipe would take two more copies of the shell.
  __pfr_describe NAMES >|"$__pfr_attempt/said" || :
  __pfr_command=$(export PFR_TAB_LAUNCHER="$__pfr_launcher" && exec "$__pfr_program" __started "$__pfr_attempt") || {
    # pfr may not have run at all, and so not have emptied it.
    true 2>/dev/null >|"$__pfr_attempt/said" || :
    __pfr_stop || return 1
  }
  # In a shutdown the agent's exit must not be reported as the user's quit.
  trap exit TERM
}
# Ctrl-Z gives a status of 128 plus a number that differs between systems.
__pfr_is_stopped() {
  [ "$1" -ge 145 ] && [ "$1" -le 150 ]
}
# Succeeds if the agent is to be started again.
__pfr_report() {
  trap - TERM
  __pfr_command=
  "$__pfr_program" __exited "$__pfr_attempt" "$1" || __pfr_stop
}
__pfr_stop() {
  [ -z "$__pfr_is_guest" ] || exit 0
  return 1
}
