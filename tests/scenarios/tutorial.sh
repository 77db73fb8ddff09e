#!/bin/bash
# Runs the `sh` blocks of docs/tutorial.md in one shell. They must print each line of its `text`
# blocks, in that order. There, … stands for anything, and a run of spaces for any other.
# shellcheck source=tests/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

blocks() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}" "$repository/docs/tutorial.md"; }

dir=$work/tutorial
mkdir "$work/bin"
ln -s "$GARBOARD" "$work/bin/garboard"
blocks sh > "$work/commands"
(cd "$work" && env -u KUBECONFIG PATH="$work/bin:$PATH" timeout 15m bash -e commands 2>&1) | tee "$work/output"

step "The output is as the tutorial shows it"
# A terminal shows `INFO` where a pipe gets `level=info msg=`.
sed 's/^level=info msg=/INFO /' "$work/output" | tr -s ' ' > "$work/printed"
while read -r shown; do
    [[ -n $shown && $shown != … ]] || continue
    # shellcheck disable=SC2053 # It is a pattern.
    while read -r printed <&3 || fail "it never printed: $shown"; [[ $printed != ${shown//…/*} ]]; do :; done
done < <(blocks text | tr -s ' ') 3< "$work/printed"

step "While the cluster started, no program's own error was shown"
exits 1 grep -E 'Still waiting.*(os error|Forbidden|answered [45]|dial tcp)' "$work/output"
prints 'level=debug msg="Still waiting.*os error' cat "$dir/.openshift_install.log"
