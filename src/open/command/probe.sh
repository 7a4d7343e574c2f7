# shellcheck shell=bash
# Tells pfr what some names mean in bash or zsh, without running any of them.
unset HISTFILE
PATH=$PATH:$1
shift
for pfr_name in "$@"; do
  case $pfr_name in
    *_*)
      printf '\0variable\0%s\0' "$pfr_name"
      eval "printf %s \"\${$pfr_name-}\""
      ;;
    *)
      printf '\0alias\0%s\0' "$pfr_name"
      alias "$pfr_name"
      printf '\0function\0%s\0' "$pfr_name"
      typeset -f "$pfr_name"
      printf '\0file\0%s\0' "$pfr_name"
      if [ -n "${ZSH_VERSION-}" ]; then whence -p "$pfr_name"; else type -P "$pfr_name"; fi
      ;;
  esac
done
printf '\0aliases\0\0'
alias
typeset -f | command grep -E '(_CONFIG_DIR|_HOME)='
printf '\0end\0\0'
