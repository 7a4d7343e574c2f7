_pfr_names() {
  local -a names=(${(f)"$(pfr list ${(M)words[CURRENT-1]:#--saved} --words 2>/dev/null)"})
  names=("${(@)names/$'\t'/:}")
  _describe session names || _directories
}
