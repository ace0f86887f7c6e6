#compdef unspool
# Subcommands and options come from the binary's own help.

local subcommand=record
local -a subcommands flags
subcommands=(${(f)"$($words[1] --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z]*\) */\1:/p')"})
(( ${subcommands[(I)${(b)words[2]}:*]} )) && subcommand=$words[2]
if [[ $PREFIX == -* ]]; then
  flags=(${(f)"$($words[1] $subcommand --help |
    sed -n 's/^  \(-.,\)\{0,1\}\(-[-a-z]*\).\{0,\}  \([^ ].*\)/\2:\3/p')"})
  _describe option flags
elif (( CURRENT == 2 )); then
  _describe subcommand subcommands
  _command_names -e
else
  _files
fi
