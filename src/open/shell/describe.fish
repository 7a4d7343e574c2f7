# Tells pfr what some names mean in fish, without running any of them.
function __pfr_describe
    printf '\0start\0\0fish'
    for name in $argv
        if string match -qr -- '^[A-Z]' $name
            printf '\0variable\0%s\0%s' $name "$$name"
        else if test $name != --accounts
            printf '\0function\0%s\0' $name
            functions $name
        end
    end
    printf '\0aliases\0\0'
    alias
    printf '\0end\0\0'
end
