# shellcheck shell=sh
# Fetches from S3 with the instance's own role. It follows cloud/boot.sh.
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

set_up "$agent" "$programs" "seeds/$role_id%3A$(about instance-id)"
