#!/bin/sh
# Deletes the images of projects that are gone, and those that have no tag and no user. Then it frees their layers.
# /keep/list has the projects' ids and the digests in use. Pushes are refused while this runs.
set -eu
store=/images/docker/registry/v2
list=/keep/list
keep=$(mktemp)
[ -d "$store/blobs" ] || exit 0
cd "$store/repositories"

is_old() { [ -z "$(find "$1" -mmin "-$KEEP_YOUNGER_MINUTES" | head -n 1)" ]; }

for project in *; do
    if [ -d "$project" ] && ! grep -qxF "$project" "$list" && is_old "$project"; then
        echo "Deleting the images of a project that is gone: $project"
        rm -r "$project"
    fi
done

find . -type d -name _manifests -prune | while read -r manifests; do
    revisions=$manifests/revisions/sha256
    for link in "$revisions"/*/link; do
        [ -f "$link" ] || continue
        digest=$(cat "$link")
        if grep -qsxF "$digest" "$list" "$manifests"/tags/*/current/link || ! is_old "$link"; then echo "$digest"; fi
    done > "$keep"
    # An image for several architectures names the manifest of each, and may be named by another in turn.
    for _ in 1 2; do
        named=$(sed -E 's|sha256:(..)(.*)|\1/\1\2|' "$keep" | while read -r blob; do
            grep -soE 'sha256:[0-9a-f]{64}' "$store/blobs/sha256/$blob/data" || true
        done)
        echo "$named" >> "$keep"
    done
    for link in "$revisions"/*/link; do
        if [ -f "$link" ] && ! grep -qxF "$(cat "$link")" "$keep"; then
            echo "Deleting $(cat "$link") from ${manifests%/*}"
            rm -r "${link%/link}"
        fi
    done
done
