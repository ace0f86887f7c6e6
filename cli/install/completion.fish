# Subcommands and options come from the binary's own help.

function __unspool_subcommands
    unspool --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z]*\) */\1\t/p'
end

function __unspool_options
    set -l subcommand (commandline -opc)[2]
    contains -- "$subcommand" (__unspool_subcommands | cut -f1); or set subcommand record
    unspool $subcommand --help | sed -n 's/^  \(-.,\)\{0,1\}\(-[-a-z]*\).*  \([^ ].*\)/\2\t\3/p'
end

complete -c unspool -n __fish_is_first_arg -a '(__unspool_subcommands) (__fish_complete_command)'
complete -c unspool -n 'string match -q -- "-*" (commandline -ct)' -a '(__unspool_options)'
