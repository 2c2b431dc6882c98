# shellcheck shell=bash
# Completes commands and options from the program's own help.
_tamis() {
  local word=${COMP_WORDS[COMP_CWORD]} choices=
  if ((COMP_CWORD == 1)); then
    choices=$("$1" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
  elif [[ $word == -* ]]; then
    choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null |
      sed -n 's/^  \(-. \[ \)\{0,1\}\(--[a-z-]*\).*/\2/p')
  else
    case $3 in
      --kind) choices="corrected multinomial bernoulli complement table" ;;
      --profile) choices="mail text" ;;
      --output) choices="tsv csv jsonl" ;;
      --format) choices="lines tsv csv jsonl fasttext mail mbox maildir folder index" ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _tamis tamis
