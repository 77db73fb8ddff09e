# shellcheck shell=sh
# Makes a stock Debian instance a host. It fetches with the instance's own role, and waits for what is not there yet.
set -eu
umask 077
bucket=$1 region=$2 role_id=$3 agent=$4 programs=$5
metadata=${AWS_EC2_METADATA_SERVICE_ENDPOINT:-http://169.254.169.254}

about() {
    token=$(curl -fsS -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 60' "$metadata/latest/api/token") &&
        curl -fsS -H "X-aws-ec2-metadata-token: $token" "$metadata/latest/meta-data/$1"
}
field() { printf '%s\n' "$credentials" | sed -n "s/.*\"$1\" *: *\"\([^\"]*\)\".*/\1/p"; }
get() {
    role=$(about iam/security-credentials/) && credentials=$(about "iam/security-credentials/$role") &&
        curl -fsS --speed-time 60 --aws-sigv4 "aws:amz:$region:s3" --output "$2" --config - "$bucket/$1" << END
user = "$(field AccessKeyId):$(field SecretAccessKey)"
header = "x-amz-security-token: $(field Token)"
header = "x-amz-content-sha256: UNSIGNED-PAYLOAD"
END
}
fetch() {
    until why=$(get "$1" "$2" 2>&1); do
        [ "$why" = "${last:-}" ] || echo "garboard: waiting for $3 in $bucket: $why"
        last=$why
        sleep 3
    done
}

work=$(mktemp -d /var/tmp/garboard.XXXXXX)
trap 'rm -rf "$work"' EXIT
cd "$work"
fetch "files/$agent" agent.tar "the agent"
fetch "files/$programs" programs.tar.zst "the release"
printf '%s  %s\n' "$agent" agent.tar "$programs" programs.tar.zst | sha256sum --check --quiet
umask 022
mkdir -p /opt/garboard/agent
tar -xf agent.tar -C /opt/garboard/agent
/opt/garboard/agent/garboard internal unpack < programs.tar.zst
echo "$agent" > /opt/garboard/agent/digest
fetch "seeds/$role_id%3A$(about instance-id)" host.json "this host's bundle"
/opt/garboard/agent/garboard internal install < host.json > /dev/null
echo "garboard: the instance is set up"
