#compdef perch
# Completes perch's commands and flags from its own help, and what follows -- as a command line.

local perch=$words[1] line flag
local -a choices
local -i dashes=${words[(i)--]}

if (( dashes < CURRENT )); then
    shift $dashes words
    (( CURRENT -= dashes ))
    _normal
elif (( CURRENT == 2 )) || [[ $words[2] == help ]]; then
    choices=(${(f)"$($perch --help | sed -nE 's/^  ([a-z]+) +/\1:/p')"})
    _describe command choices
elif [[ $PREFIX == -* ]]; then
    for line in ${(f)"$($perch $words[2] --help 2>/dev/null | sed -nE 's/^ +-/-/p')"}; do
        for flag in ${(M)${(s: :)${line%%  *}}:#-*}; do
            choices+=("${flag%%[,\[]*}:${line##*  }")
        done
    done
    _describe flag choices
else
    _files
fi
