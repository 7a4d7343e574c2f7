#!/bin/sh
# Ghostty's AppleScript, with tmux for its windows. It starts a command as Ghostty does on a Mac.
set -eu
shift
case $(cat) in
  *"new tab in front window"*)
    if tmux has-session 2>/dev/null; then verb=new-window; else verb=new-session; fi
    tmux -u "$verb" -d -P -F '#{pane_id}' -- login -flp user /bin/bash --noprofile --norc -c "exec -l $2"
    ;;
  *"id of every terminal"*) tmux list-panes -a -F '#{pane_id}' 2>/dev/null | paste -sd , ;;
  *"version of application"*) echo 1.3.1 ;;
  *"new surface configuration"*) echo allowed ;;
  *) echo "this fake does not know that script" >&2 && exit 1 ;;
esac
