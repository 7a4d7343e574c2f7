# shellcheck shell=bash
# Tells pfr what some names mean in bash, zsh or sh, without running any of them.
__pfr_describe() {
  printf '\0start\0\0'
  for __pfr_name in "$@"; do
    case $__pfr_name in
      --accounts)
        printf '\0accounts\0\0'
        typeset -f | command grep -E '(_CONFIG_DIR|_HOME)=' || :
        ;;
      [[:upper:]]*)
        printf '\0variable\0%s\0' "$__pfr_name"
        eval "printf %s \"\${$__pfr_name-}\""
        ;;
      *)
        printf '\0alias\0%s\0' "$__pfr_name"
        alias "$__pfr_name" || :
        printf '\0function\0%s\0' "$__pfr_name"
        if [ -n "${BASH_VERSION-}${ZSH_VERSION-}${KSH_VERSION-}" ]; then
          typeset -f "$__pfr_name" || :
        else
          # dash can only say that it is a function.
          type "$__pfr_name" | command grep 'shell function' || :
        fi
        ;;
    esac
  done 2>/dev/null
  printf '\0aliases\0\0'
  alias || :
  printf '\0end\0\0'
}
