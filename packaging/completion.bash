# shellcheck shell=bash
# Completes perch's commands and flags from its own help. The shell completes file names.

_perch() {
    local perch=$1 word=$2 previous=$3 choices=
    if [[ $COMP_CWORD -eq 1 || $previous == help ]]; then
        choices=$("$perch" --help | awk '/^  [a-z]/ { print $1 }')
    elif [[ $previous == -- ]]; then
        choices=$(compgen -c -- "$word")
    elif [[ $word == -* && " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]]; then
        choices=$("$perch" "${COMP_WORDS[1]}" --help 2>/dev/null |
            sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _perch perch
