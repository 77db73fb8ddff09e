#!/bin/bash
# Signs in at the URL, as ann or else as PROVIDER_LOGIN at the provider, and leaves the last page in ./page.
set -euo pipefail
open() { curl -sS --location --cacert trusted.crt --cookie cookies --cookie-jar cookies --output page "$@"; }
rm -f cookies
{
    if [[ -z $PROVIDER_LOGIN ]]; then
        open "$1"
        open "$1" --data "username=ann&password=ann-password&csrf=$(grep -oP 'name="csrf" value="\K[^"]+' page)"
    else
        open "$1&idp=company"
        for prompt in login consent; do
            open "$(grep -oP 'action="\K[^"]+' page)" --data "prompt=$prompt&login=$PROVIDER_LOGIN&password=any"
        done
    fi
} > browser.log 2>&1 &
