# shellcheck shell=sh
# A plain sh has no hook at its prompt. It runs the agent, and then becomes the user's shell.
__pfr_enter
trap : INT
while __pfr_settle; do
  # shellcheck disable=SC2154
  eval "$__pfr_command" && status=0 || status=$?
  while __pfr_is_stopped "$status" && jobs %% >/dev/null 2>&1; do
    fg >/dev/null && status=0 || status=$?
  done
  __pfr_report "$status" || break
done
