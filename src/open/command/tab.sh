# shellcheck shell=sh
# Runs an agent in bash, zsh or sh, then leaves a prompt. Only the launcher is put into this text.
pfr_program=$1 pfr_attempt=$2 pfr_directory=$3 pfr_shell=$4 pfr_flags=$5
PATH=$PATH:$6
shift 6
# Without this the tab closes when the agent dies of Ctrl-C.
trap : INT
# In a shutdown the agent's exit must not be reported as the user's quit.
trap exit TERM
# This shell has no prompt to come back from, so an agent stopped by Ctrl-Z is continued.
pfr_wait() {
  if [ "$1" -lt 145 ] || [ "$1" -gt 150 ] || ! jobs %% >/dev/null 2>&1; then return "$1"; fi
  fg >/dev/null
  pfr_wait "$?"
}
pfr_begin() {
  [ -n "$pfr_wanted" ] || return
  # An rc file may have changed directory.
  \cd -- "$pfr_directory" || { pfr_wanted='' && return 1; }
  "$pfr_program" __started "$pfr_attempt" || :
}
pfr_end() {
  [ -n "$pfr_wanted" ] || return
  pfr_wait "$1"
  "$pfr_program" __exited "$pfr_attempt" "$?" || pfr_wanted=
}
# Up to three runs, not in a loop: zsh would stop the loop along with the agent, and lose both.
pfr_wanted=yes
pfr_begin && LAUNCHER "$@"
pfr_end "$?"
pfr_begin && LAUNCHER "$@"
pfr_end "$?"
pfr_begin && LAUNCHER "$@"
pfr_end "$?"
unset DISABLE_AUTO_UPDATE
exec "$pfr_shell" "$pfr_flags"
