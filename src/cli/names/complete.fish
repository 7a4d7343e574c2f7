complete -c pfr -n "__fish_seen_subcommand_from restore forget" -a "(pfr list --words 2>/dev/null)"
complete -c pfr -n "__fish_seen_subcommand_from restore forget" -l saved -x -a "(pfr list --saved --words 2>/dev/null)"
