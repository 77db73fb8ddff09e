# A whole cluster on this machine. Check your edits with `garboard validate install-config.yaml`.
apiVersion: v1
metadata:
  name: garboard
# The API is api.<name>.<baseDomain>, and applications are under *.apps.<name>.<baseDomain>.
baseDomain: example.test
controlPlane:
  name: master
  replicas: 1 # 3 survive the loss of one
compute:
  - name: worker
    replicas: 1 # each is a virtual machine
platform:
  local:
    egress: true # false keeps pods from reaching the outside
    # worker: {cpus: 2, memoryMiB: 2048, diskGiB: 20}
    # ports: {api: 6443, http: 8080, https: 8443} # on 127.0.0.1; free ones are chosen by default
# networking:
#   machineNetwork: [{cidr: 10.0.0.0/16}]
#   clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 23}]
#   serviceNetwork: [172.30.0.0/16]
# capabilities: # all add-ons are on, unless you list those that you want
#   baselineCapabilitySet: None
#   additionalEnabledCapabilities: [Authentication, Projects, Routes]
