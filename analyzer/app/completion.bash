# shellcheck shell=bash
# Completion for hotspan and er_label. `hotspan complete` knows the words; this only delivers them.

_hotspan() {
    local program=hotspan current=${COMP_WORDS[COMP_CWORD]} word
    local -a before=() answer
    [[ ${1##*/} == hotspan ]] && program=${1/#\~/$HOME}
    # Bash makes words of the three parts of --option=value.
    for word in "${COMP_WORDS[@]:0:COMP_CWORD}"; do
        [[ $word == = ]] || before+=("${word//[\\\"\']/}")
    done
    [[ $current == = ]] && current=
    mapfile -t answer < <("$program" complete "${before[@]}" "${current//[\\\"\']/}" 2>/dev/null)

    COMPREPLY=()
    case ${answer[0]-} in
    files) compopt -o default ;;
    commands)
        compopt -o default
        [[ $current == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$current")
        ;;
    words)
        for word in "${answer[@]:1}"; do
            [[ $word == */ ]] && compopt -o nospace
            if [[ $current != [\"\']* && $word == *[![:alnum:]_,./+-]* ]]; then
                printf -v word %q "$word"
            fi
            COMPREPLY+=("$word")
        done
        ;;
    esac
}

complete -F _hotspan hotspan er_label
