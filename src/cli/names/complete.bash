# shellcheck shell=bash
_pfr_with_names() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]} saved='' name
  [ "$before" != --saved ] || saved=--saved
  case "${COMP_WORDS[1]} $before $word" in
    restore\ *\ -* | forget\ *\ -* | *\ --in\ * | *\ --driver\ *) _pfr "$@" ;;
    restore\ * | forget\ *)
      COMPREPLY=()
      while read -r name _; do
        case $name in "$word"*) COMPREPLY+=("$name") ;; esac
      done < <(pfr list $saved --words 2>/dev/null)
      ;;
    *) _pfr "$@" ;;
  esac
}
complete -F _pfr_with_names -o bashdefault -o default pfr
