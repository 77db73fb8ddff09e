# The built-in alerts. Each is confined to the platform's own series, so no project can set one off.
- name: watchdog
  interval: 5s
  rules:
  - alert: Watchdog
    expr: vector(1)
    labels: {severity: none}
    annotations:
      summary: Alerting works
      description: This alert always fires. Send it to a service that calls you when it stops.
- name: etcd
  rules:
  - alert: EtcdMemberDown
    expr: up{job="etcd"} == 0
    for: 3m
    labels: {severity: critical}
    annotations:
      summary: The etcd member on {{ $labels.instance }} does not answer
      description: Run `garboard status` to see why. Bring the host back or replace it before another fails.
  - alert: EtcdHasNoLeader
    expr: etcd_server_has_leader == 0
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: The etcd member on {{ $labels.instance }} has no leader
      description: Check TCP port 2380 between the control-plane hosts. If most are gone, `garboard status` says how to restore.
  - alert: EtcdDiskSlow
    expr: histogram_quantile(0.99, rate(etcd_disk_wal_fsync_duration_seconds_bucket[10m])) > 0.5
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: etcd's writes on {{ $labels.instance }} take over half a second
      description: Give /var/lib/garboard/etcd a fast disk of its own, or move away what else writes to that disk.
  - alert: EtcdDatabaseFilling
    expr: etcd_mvcc_db_total_size_in_bytes / etcd_server_quota_backend_bytes > 0.8
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: etcd's database on {{ $labels.instance }} has {{ $value | humanizePercentage }} of its quota
      description: When it is full, the cluster takes no writes. The metric apiserver_storage_objects shows which kind to delete from.
- name: hosts
  rules:
  - alert: NodeDown
    expr: garboard_node_ready == 0
    for: 1m
    labels: {severity: warning}
    annotations:
      summary: The node {{ $labels.node }} is not Ready
      description: Run `garboard status`, and `garboard gather` for the cause. If the host is gone for good, take it out of install-config.yaml.
  - alert: DiskFillingUp
    expr: >-
      node_filesystem_readonly == 0 and (node_filesystem_avail_bytes / node_filesystem_size_bytes < 0.1
      or node_filesystem_avail_bytes / node_filesystem_size_bytes < 0.4 and predict_linear(node_filesystem_avail_bytes[6h], 4 * 3600) < 0)
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.mountpoint }} on {{ $labels.instance }} is nearly full, or will be in four hours"
      description: Free or add space, or the kubelet will evict pods. `garboard ssh {{ $labels.instance }} du -xh -d2 /var/lib` shows what takes it.
  - alert: CertificateNotRenewed
    expr: >-
      time() > (garboard_certificate_renewal_timestamp_seconds + 3 * garboard_certificate_expiry_timestamp_seconds) / 4
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: The {{ $labels.certificate }} certificate on {{ $labels.instance }} should have been renewed, and will soon expire
      description: Check the host's clock and its agent.log, and `oc get csr` for a request that is pending.
  - alert: BackupTooOld
    expr: time() - garboard_backup_last_timestamp_seconds > 2 * garboard_backup_interval_seconds + 120
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.instance }} has missed two scheduled backups"
      description: Run `garboard status` for the reason, and `garboard backup` to have one meanwhile.
- name: operators
  rules:
  - alert: ClusterOperatorDegraded
    expr: max by (name) (cluster_operator_conditions{condition="Degraded"}) == 1
    for: 2m
    labels: {severity: warning}
    annotations:
      summary: The {{ $labels.name }} operator is degraded
      description: "`oc get clusteroperator {{ $labels.name }}` names the object at fault, and `garboard gather` the cause."
  - alert: TargetDown
    expr: up{job!="etcd"} == 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Prometheus cannot read the metrics of {{ $labels.job }} on {{ $labels.instance }}
      description: Alerts about that host cannot fire. Check that it runs, and that its ports are open to the control-plane hosts.
  - alert: AlertsNotDelivered
    expr: rate(alertmanager_notifications_failed_total[10m]) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Alertmanager on {{ $labels.instance }} cannot send alerts by {{ $labels.integration }}
      description: Read alertmanager.log on that host, and mend the receiver in the Secret openshift-monitoring/alertmanager-main.
