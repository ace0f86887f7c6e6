# shellcheck shell=bash
# Subcommands and options come from the binary's own help.

_unspool() {
  local word=${COMP_WORDS[COMP_CWORD]} subcommands subcommand=record choices=
  subcommands=$("$1" --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z]*\).*/\1/p')
  grep -qxF -- "${COMP_WORDS[1]}" <<<"$subcommands" && subcommand=${COMP_WORDS[1]}
  case $3 in
    --sampler) choices='auto bpf perf ptrace' ;;
    --format) choices='spool pprof collapsed speedscope cpuprofile svg html' ;;
    --state) choices='running runnable lock disk net wait' ;;
    --names) choices='short no-generics fold-closures no-args' ;;
    --push-to) choices='pyroscope parca' ;;
    -p | --pid) choices=$(cd /proc && echo [0-9]*) ;;
    *)
      if [[ $word == -* ]]; then
        choices=$("$1" "$subcommand" --help | sed -n 's/^  \(-[-a-zA-Z,]*\).*/\1/p' | tr , ' ')
      elif ((COMP_CWORD == 1)) && [[ $word != */* ]]; then
        choices="$subcommands ${word:+$(compgen -c -- "$word" | grep -x '[[:alnum:]._+-]*')}"
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _unspool unspool
