# Runs the agent in fish, before its first prompt.
function __pfr_run
    set -g __pfr_program $PFR_TAB_PROGRAM
    set -g __pfr_attempt $PFR_TAB_ATTEMPT
    set -g __pfr_is_guest "$PFR_TAB_IS_GUEST"
    set -l directory $PFR_TAB_DIRECTORY
    set -l launcher $PFR_TAB_LAUNCHER
    set -a PATH (string split : -- $PFR_TAB_PATH)
    test "$TMUX" = NO_SERVER; and set -e -g TMUX
    test "$ZELLIJ" = NO_SERVER; and set -e -g ZELLIJ
    for name in PFR_TAB_{PROGRAM,ATTEMPT,LAUNCHER,DIRECTORY,PATH,IS_GUEST} DISABLE_AUTO_UPDATE
        set -e -g $name
    end
    status job-control full
    while true
        # An rc file may have changed directory, or replaced `cd`.
        builtin cd $directory
        functions -q __direnv_export_eval; and direnv export fish | source
        __pfr_describe NAMES >$__pfr_attempt/said
        set -l command (PFR_TAB_LAUNCHER=$launcher $__pfr_program __started $__pfr_attempt | string collect)
        or begin
            # pfr may not have run at all, and so not have emptied it.
            true >$__pfr_attempt/said
            break
        end
        eval $command
        set -l result $status
        if jobs 2>/dev/null | string match -q '*stopped*'
            function __pfr_after_fg --on-event fish_postexec
                jobs 2>/dev/null | string match -q '*stopped*'; and return
                functions -e __pfr_after_fg
                $__pfr_program __exited $__pfr_attempt UNKNOWN_STATUS
                __pfr_stop
            end
            status job-control interactive
            return
        end
        $__pfr_program __exited $__pfr_attempt $result; or break
    end
    status job-control interactive
    __pfr_stop
end
# `exit` would only end this file.
function __pfr_stop
    test -z "$__pfr_is_guest"; or exec /bin/sh -c :
end
__pfr_run
