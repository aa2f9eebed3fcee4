#!/bin/bash
# Expansions, arrays and functions in bash, with a few short pipelines.
declare -A seen
state=7

next_word() {
    state=$(((state * 1103515245 + 12345) % 2147483648))
    printf -v word 'dir%x/file%x.txt' $((state % 13)) $((state / 256 % 500))
}

for ((round = 0; round < 4; round++)); do
    for ((i = 0; i < 12000; i++)); do
        next_word
        name=${word##*/}
        case $name in
        *[0-7].txt) seen[${name%.txt}]=$((${seen[${name%.txt}]:-0} + 1)) ;;
        *) [[ $word =~ ^dir[a-c] ]] && seen[other]=$i ;;
        esac
    done
    printf '%s\n' "${!seen[@]}" | sort | tail -n 1
done
