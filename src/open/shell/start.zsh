# Types the agent's command at zsh's first prompt. Before that, a prompt theme may have the terminal.
__pfr_prompt() {
  local result=$?
  if [[ -z ${__pfr_command-} ]]; then
    return 0
  elif [[ ${jobstates[*]} == *suspended* ]]; then
    __pfr_status=UNKNOWN_STATUS
  elif __pfr_report ${__pfr_status-$result}; then
    __pfr_start
  fi
}
__pfr_start() {
  if [[ -o zle ]]; then
    autoload -Uz add-zle-hook-widget
    add-zle-hook-widget line-init __pfr_type
  elif __pfr_settle; then
    eval "$__pfr_command"
    if __pfr_report $?; then __pfr_start; fi
  fi
}
__pfr_type() {
  add-zle-hook-widget -d line-init __pfr_type
  BUFFER=' __pfr_settle && eval "$__pfr_command"'
  zle .accept-line
}
__pfr_keep_history() {
  [[ $1 != *__pfr_settle* ]] || return 1
}
__pfr_first_prompt() {
  __pfr_enter || return 0
  # With this, a hook that declines, or an agent that fails, would close the tab.
  unsetopt errexit
  precmd_functions+=(__pfr_prompt)
  zshaddhistory_functions+=(__pfr_keep_history)
  __pfr_start
}
# This comes after every prompt hook, and no rc file can undo it by assigning to their list.
sched +0 __pfr_first_prompt
