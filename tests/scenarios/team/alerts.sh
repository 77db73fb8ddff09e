# shellcheck shell=bash disable=SC2154
# The worker goes, and with it every pod.

step "With no pod running, people sign in, and the node's alert reaches status and the receiver"
garboard stop cluster --host worker-0
sign_in ann
PAUSE=5 within 300 refuses 'Alert NodeDown \(warning\): The node worker-0 is not Ready' garboard status
within 30 prints '"alertname": ?"NodeDown"' cat "$work/alerts"
