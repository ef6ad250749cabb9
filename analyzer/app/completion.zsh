#compdef hotspan er_label
# `hotspan complete` knows the words; this only delivers them.

local program=hotspan
local -a before answer
[[ ${words[1]:t} == hotspan ]] && program=${(Q)words[1]/#\~/$HOME}
before=("${(@Q)words[1,CURRENT-1]}")
compset -P 1 '--[^=]##=' && before+=("${IPREFIX%=}")
answer=("${(@f)$($program complete "${before[@]}" "${(Q)PREFIX}" 2>/dev/null)}")

case $answer[1] in
files) _files ;;
commands) _alternative 'commands:command:_command_names -e' 'files:file:_files' ;;
words)
    shift answer
    compadd -U -i "$IPREFIX" -S '' -- ${(M)answer:#*/}
    compadd -U -i "$IPREFIX" -- ${answer:#*/}
    (( $#answer ))
    ;;
esac
