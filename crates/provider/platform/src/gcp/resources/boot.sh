# shellcheck shell=sh
# Fetches from Cloud Storage as the instance's own service account. It follows cloud/boot.sh, and ends in a call of `start`.

get() {
    token=$(curl -fsS -H 'Metadata-Flavor: Google' \
        "http://${GCE_METADATA_HOST:-169.254.169.254}/computeMetadata/v1/instance/service-accounts/default/token") &&
        curl -fsS --speed-time 60 --output "$2" --config - "$bucket/o/$(echo "$1" | sed 's|/|%2F|g')?alt=media" << END
header = "authorization: Bearer $(echo "$token" | sed -n 's/.*"access_token" *: *"\([^"]*\)".*/\1/p')"
END
}

# Google's guest agent runs this at every boot, and an image may have cloud-init as well.
start() {
    bucket=$1
    exec 9> /run/garboard-boot.lock
    flock 9
    if [ ! -e /var/lib/garboard-boot.done ]; then
        set_up "$2" "$3" "$4"
        : > /var/lib/garboard-boot.done
    fi
}
