#!/bin/bash
# Runs the contract suite on AWS itself, with the credentials that the AWS CLI would use.
# It makes two small clusters at a time, which cost money, and takes about an hour. Use an account
# that nothing else is changing. BASE-DOMAIN needs a public zone in Route 53.
#
#   on-aws.sh REGION BASE-DOMAIN
set -euo pipefail
(($# == 2)) || { echo "usage: on-aws.sh REGION BASE-DOMAIN" >&2 && exit 1; }
cd "$(dirname "$0")/../.."
cargo build --release --locked
export GARBOARD=$PWD/target/release/garboard CONTRACT_REGION=$1 CONTRACT_BASE_DOMAIN=$2
"$GARBOARD" release build
python3 -m venv target/python
target/python/bin/pip install --quiet boto3
cd tests/cloud
exec ../../target/python/bin/python -B -m unittest --verbose aws.real_account
