# Tells pfr what some names mean in fish, without running any of them.
set -a PATH (string split : -- $argv[1])
for name in $argv[2..]
    if string match -q '*_*' $name
        printf '\0variable\0%s\0%s' $name "$$name"
    else
        printf '\0function\0%s\0' $name
        functions $name
        printf '\0file\0%s\0' $name
        command -s $name
    end
end
printf '\0aliases\0\0'
alias
printf '\0end\0\0'
