# Runs an agent in fish before its first prompt. Only the launcher is put into this text.
function __pfr_run
    set -l words
    for number in (seq $PFR_WORDS)
        set -l name PFR_WORD_$number
        set -a words "$$name"
        set -e -g $name
    end
    set -e -g PFR_WORDS
    set -a PATH (string split : -- $words[6])
    status job-control full
    # An rc file may have changed directory.
    while cd $words[3]
        $words[1] __started $words[2]
        LAUNCHER $words[7..]
        set -l result $status
        # Stopped by Ctrl-Z is not ended: the prompt can bring it back.
        jobs 2>/dev/null | string match -q '*stopped*'; and break
        $words[1] __exited $words[2] $result; or break
    end
    status job-control interactive
    set -e -g DISABLE_AUTO_UPDATE
end
__pfr_run
functions -e __pfr_run
