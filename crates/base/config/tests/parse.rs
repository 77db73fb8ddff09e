//! Files as users write them, and the answers that they get.

use std::time::Duration;

use garboard_config::*;

const HEAD: &str = "apiVersion: v1\nmetadata: {name: demo}\nbaseDomain: example.test\n";
const LOCAL: &str = "platform: {local: {}}\n";
const CA: &str = include_str!("data/ca.pem");
const KEY: &str = include_str!("data/key.pub");
const HOSTS: &str = "\
platform:
  none:
    user: admin
    jumpHost: ops@bastion.example.test:2222
    hosts:
      - {name: m0, address: 192.0.2.10, role: master}
      - {name: w0, address: 192.0.2.20, role: worker, user: root, port: 2200}
";

fn valid(text: impl AsRef<[u8]>) -> InstallConfig {
    let outcome = parse(text.as_ref());
    outcome.config.unwrap_or_else(|| panic!("{:#?}", outcome.problems))
}

/// Lines from the fifth on, after a valid config for `local`.
fn local(rest: &str) -> String {
    format!("{HEAD}{LOCAL}{rest}\n")
}

#[track_caller]
fn assert_only(severity: Severity, text: &str, expected: &str) {
    let outcome = parse(text.as_bytes());
    let [problem] = &outcome.problems[..] else { panic!("{text}\ngave {:#?}", outcome.problems) };
    assert!(problem.to_string().contains(expected), "{text}\ngave {problem}\nnot {expected}");
    assert_eq!(problem.severity, severity, "{problem}");
    assert_eq!(outcome.config.is_some(), severity == Severity::Warning);
}

#[test]
fn the_default_file_is_one_master_and_one_worker() {
    assert_eq!(parse(DEFAULT_INSTALL_CONFIG.as_bytes()).problems, []);
    let config = valid(DEFAULT_INSTALL_CONFIG);
    assert_eq!(config.domain(), "garboard.example.test");
    assert_eq!((config.control_plane_replicas, config.worker_replicas), (1, 1));
    let worker = WorkerSize { cpus: None, memory_mib: 2048, disk_gib: 20 };
    assert_eq!(
        config.platform,
        Platform::Local(LocalPlatform { egress: true, ports: Default::default(), worker })
    );
    assert_eq!(config.certificate_lifetime, Duration::from_secs(365 * 86_400));
    assert_eq!(config.join_lifetime, Duration::from_secs(86_400));
    assert_eq!(config, InstallConfig { name: "garboard".into(), ..valid(local("")) });
}

#[test]
fn local_settings_are_read() {
    let config = valid(format!(
        "{HEAD}controlPlane: {{name: master, replicas: 3}}\ncompute: [{{name: worker, replicas: 2}}]\n\
         platform: {{local: {{egress: no, ports: {{api: 7443}}, worker: {{memoryMiB: 4096}}}}}}\n\
         certificates: {{lifetime: 1h30m, joinLifetime: 1.5s}}"
    ));
    assert_eq!((config.control_plane_replicas, config.worker_replicas), (3, 2));
    assert_eq!(
        (config.certificate_lifetime.as_secs(), config.join_lifetime.as_millis()),
        (5400, 1500)
    );
    let Platform::Local(local) = config.platform else { panic!() };
    assert_eq!((local.egress, local.ports.api, local.worker.memory_mib), (false, Some(7443), 4096));
}

#[test]
fn a_host_list_sets_replicas_networks_and_logins() {
    let config = valid(format!("{HEAD}{HOSTS}"));
    assert_eq!((config.control_plane_replicas, config.worker_replicas), (1, 1));
    assert_eq!(
        format!("{:?}", config.networking.machine_networks),
        "[192.0.2.10/32, 192.0.2.20/32]"
    );
    let Platform::None(none) = config.platform else { panic!() };
    assert!(!none.user_load_balancer);
    let logins: Vec<_> =
        none.hosts.iter().map(|host| (host.ssh.user.as_deref(), host.ssh.port)).collect();
    assert_eq!(logins, [(Some("admin"), None), (Some("root"), Some(2200))]);
    assert!(
        none.hosts
            .iter()
            .all(|host| host.ssh.jump_host.as_deref() == Some("ops@bastion.example.test:2222"))
    );
}

#[test]
fn none_without_hosts_has_the_defaults_of_openshift() {
    for platform in ["{none: {}}", "none", "{none: }"] {
        let config = valid(format!("{HEAD}platform: {platform}"));
        assert_eq!((config.control_plane_replicas, config.worker_replicas), (3, 3));
        assert_eq!(
            config.platform,
            Platform::None(NonePlatform { user_load_balancer: true, ..Default::default() })
        );
    }
}

#[test]
fn old_spellings_mean_the_same() {
    let mirror = "[{source: quay.io/a, mirrors: ['m.example.test:5000/a']}]";
    let old = valid(local(&format!(
        "networking: {{type: None, machineCIDR: 10.1.0.0/24, serviceCIDR: 10.2.0.0/16, \
         clusterNetworks: [{{cidr: 10.4.0.0/14, hostSubnetLength: 8}}]}}\nimageContentSources: {mirror}"
    )));
    let new = valid(local(&format!(
        "networking: {{networkType: None, machineNetwork: [{{cidr: 10.1.0.0/24}}], serviceNetwork: [10.2.0.0/16], \
         clusterNetwork: [{{cidr: 10.4.0.0/14, hostPrefix: 24}}]}}\nimageDigestSources: {mirror}"
    )));
    assert_eq!(old, new);
    assert_eq!((new.networking.host_prefix, new.networking.network_type), (24, NetworkType::None));
    assert_eq!(new.image_mirrors[0].mirrors, ["m.example.test:5000/a"]);
}

#[test]
fn credentials_are_read_however_yaml_holds_them() {
    let indented = CA.replace('\n', "\n  ");
    let json = r#"{"auths":{"r.example.test":{"auth":"YTpi"}}}"#;
    for (secret, style) in [(format!("'{json}'"), "|"), (json.to_owned(), ">")] {
        let config = valid(local(&format!(
            "pullSecret: {secret}\nsshKey: {KEY}additionalTrustBundle: {style}\n  {indented}"
        )));
        assert_eq!(config.pull_secret, Some(Secret(json.into())));
        assert_eq!(config.ssh_keys, [KEY.trim()]);
        assert_eq!(config.additional_trust_bundle.as_deref(), Some(CA));
    }
    assert_eq!(valid(local("pullSecret: \"\"")).pull_secret, None);
}

#[test]
fn each_fault_gets_one_error_that_names_it() {
    let cut_key = format!("sshKey: {}", &KEY[..60]);
    let joined_keys = format!("sshKey: >\n  {KEY}  {KEY}");
    for (rest, expected) in [
        ("fips: true", "line 5: fips: Garboard's programs do not use FIPS"),
        ("netwroking: {}", "did you mean networking?"),
        ("colour: blue", "line 5: colour: unknown key"),
        ("replicas: 3", "move it under controlPlane"),
        ("baseDomain: other.test", "line 5: baseDomain: the key is already on line 3"),
        ("controlPlane: {replicas: 2}", "survive no more failures than 1"),
        ("controlPlane: {replicas: 0}", "needs a control-plane host"),
        ("controlPlane: {replicas: 010}", "octal"),
        ("controlPlane: {replicas: three}", "is not a whole number"),
        (
            "controlPlane:\n  replicas: {{ masters }}",
            "line 6: controlPlane.replicas: the value is an unfilled",
        ),
        ("controlPlane: {architecture: arm64}", "amd64 only"),
        ("controlPlane:\n\treplicas: 1", "line 6: the line is indented with a tab"),
        ("controlPlane:\n\u{a0} replicas: 1", "line 6: the line holds a no-break"),
        ("compute: [{replicas: 0}]", "at least one is needed"),
        ("compute: {replicas: 1}", "where a list is expected"),
        ("compute: [{name: worker}, {name: worker}]", "a pool named worker already"),
        ("compute: [{replicas: 600}]", "only 512 of the 601 hosts"),
        (
            "networking: {serviceNetwork: [10.128.0.0/16]}",
            "overlaps the default clusterNetwork 10.128.0.0/14",
        ),
        (
            "networking: {machineNetwork: [{cidr: 172.30.1.0/24}]}",
            "machineNetwork[0].cidr: 172.30.1.0/24 overlaps",
        ),
        ("networking: {machineNetwork: [{cidr: 10.0.0.1/24}]}", "Fix: write 10.0.0.0/24"),
        ("networking: {machineNetwork: [{cidr: 10.0.0.0/28}]}", "use a /27 or larger"),
        ("networking: {serviceNetwork: [172.30.0.0/29]}", "DNS its tenth"),
        ("networking: {serviceNetwork: [127.0.0.0/16]}", "loopback"),
        ("networking: {clusterNetwork: [{cidr: 'fd01::/48', hostPrefix: 64}]}", "only IPv4"),
        ("networking: {clusterNetwork: [{cidr: 10.4.0.0/24}]}", "larger than the whole"),
        ("networking: {networkType: OVNKubernets}", "write OVNKubernetes"),
        ("certificates: {lifetime: 90s}", "write 120s or more"),
        ("certificates: {lifetime: 30d}", "such as 720h"),
        ("pullSecret: PULL_SECRET", "unfilled placeholder"),
        ("pullSecret: !vault abc", "YAML tag"),
        (&cut_key, "not a whole SSH public key"),
        (&joined_keys, "run together"),
        (
            "additionalTrustBundle: -----BEGIN CERTIFICATE----- YTpi -----END CERTIFICATE-----",
            "damaged",
        ),
        ("proxy: {noProxy: example.test}", "no proxy to bypass"),
        ("proxy: {httpProxy: 'http://172.30.0.9:3128'}", "inside serviceNetwork"),
        ("imageDigestSources: [{source: 'quay.io/a:1', mirrors: [m.test/a]}]", "tag or digest"),
        ("---\nkind: AgentConfig", "line 6: a second YAML document"),
    ] {
        assert_only(Severity::Error, &local(rest), expected);
    }
    for (from, to, expected) in [
        (
            "example.test\n",
            "<your domain>\n",
            "line 3: baseDomain: the value is an unfilled placeholder",
        ),
        ("baseDomain", "baseDomian", "did you mean baseDomain?"),
        ("demo", "Demo", "capital letters"),
        ("v1", "v2", "write v1"),
        ("  none:", "  azure:", "does not have the azure platform"),
        (
            "w0",
            "m0",
            "line 10: platform.none.hosts[1].name: \"m0\" also belongs to the host on line 9",
        ),
        ("192.0.2.20", "10.128.0.5", "inside the default clusterNetwork"),
        ("192.0.2.20", "w0.example.test", "not an IPv4 address"),
        ("role: worker", "role: master", "2 control-plane hosts"),
        ("admin", "-oProxyCommand=x", "not a user name"),
        ("ops@", "ops;id@", "not a jump host"),
        ("platform:", "compute: [{replicas: 2}]\nplatform:", "lists 1 with the role worker"),
        (
            "platform:",
            "networking: {machineCIDR: 192.0.2.0/28}\nplatform:",
            "outside every machineNetwork",
        ),
    ] {
        assert_only(Severity::Error, &format!("{HEAD}{HOSTS}").replace(from, to), expected);
    }
}

#[test]
fn what_is_not_honoured_but_harmless_gets_a_warning() {
    for (rest, expected) in [
        (
            "networking: {networkType: OVNKubernetes}",
            "gets the built-in network in place of OVNKubernetes",
        ),
        ("networking: {networkType: Calico}", "until your manifests bring it"),
        ("capabilities: {additionalEnabledCapabilities: [marketplace]}", "ignored"),
        ("bootstrapInPlace: {installationDisk: /dev/sda}", "ignored"),
        ("ControlPlane: {replicas: 3}", "read as controlPlane"),
        (r#"pullSecret: '{"auths":{"fake":{"auth":"none"}}}'"#, "cannot log in"),
    ] {
        assert_only(Severity::Warning, &local(rest), expected);
    }
}

#[test]
fn all_faults_come_at_once_in_the_order_of_their_lines() {
    let text = "apiVersion: v1\nfips: true\nmetadata: {name: A_B}\nplatform: {azure: {}}\ncontrolPlane: {replicas: 4}\n\
                networking: {serviceNetwork: [10.128.0.0/16]}\n";
    let found: Vec<_> =
        parse(text.as_bytes()).problems.into_iter().map(|problem| problem.path).collect();
    assert_eq!(
        found,
        [
            "baseDomain",
            "fips",
            "metadata.name",
            "platform.azure",
            "controlPlane.replicas",
            "networking.serviceNetwork[0]"
        ]
    );
}

#[test]
fn no_message_shows_a_secret() {
    for rest in [
        r#"pullSecret: '{"auths":{"r.test":{"auth":"hunter2"}'"#,
        r#"pullSecret: '{"auths":{"r.test":{"auth":"hunter2"}}}'"#,
        r#"pullSecret: '{"auths":"hunter2"}'"#,
        "proxy: {httpProxy: 'socks://me:hunter2@proxy.test'}",
        "proxy: {httpProxy: 'http://proxy.test', noProxy: 'http://me:hunter2@proxy.test'}",
        "sshKey: -----BEGIN OPENSSH PRIVATE KEY----- hunter2",
        r#"fips: '{"auths":{"r.test":{"auth":"hunter2"}}}'"#,
    ] {
        let problems = parse(local(rest).as_bytes()).problems;
        assert!(
            !problems.is_empty() && !format!("{problems:?}").contains("hunter2"),
            "{problems:?}"
        );
    }
}

#[test]
fn files_as_editors_save_them_read_the_same() {
    let text = format!("{HEAD}{HOSTS}");
    let expected = valid(&text);
    let utf16: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let dump = format!(
        "apiVersion: v1\nkind: ConfigMap\ndata:\n  install-config: |\n    {}",
        text.replace('\n', "\n    ")
    );
    let anchored = text
        .replace("- {name: m0", "- &first {name: m0")
        .replace("{name: w0", "{<<: *first, name: w0");
    assert_eq!(valid(utf16), expected);
    assert_eq!(valid([b"# caf\xe9\n", text.as_bytes()].concat()), expected);
    for variant in [
        format!("\u{feff}{text}"),
        text.replace('\n', "\r\n"),
        format!("---\n{text}---\n"),
        anchored,
        dump.clone(),
    ] {
        assert_eq!(valid(variant), expected);
    }
    assert_eq!(parse(dump.replace("demo", "Demo").as_bytes()).problems[1].line, Some(6));
}

#[test]
fn hostile_yaml_is_refused() {
    let bomb: String =
        (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    assert_only(Severity::Error, &format!("a0: &a0 x\n{bomb}"), "expand to too much");
    assert_only(Severity::Error, &"- ".repeat(200), "nested too deeply");
    assert_only(Severity::Error, "a: &a [*a]", "refers to itself");
    assert_only(Severity::Error, "", "empty");
    assert_only(Severity::Error, "just words", "not an install config");
}

#[test]
fn a_damaged_file_gives_a_config_or_an_error_and_never_both() {
    let rest = "networking: {clusterNetwork: [{cidr: 10.4.0.0/14, hostPrefix: 24}]}\ncompute: [{replicas: 1}]\n";
    let text = format!("{HEAD}{HOSTS}{rest}").into_bytes();
    for at in 0..text.len() {
        for patch in [&b""[..], b"\n", b":", b"0", b"\xff"] {
            for damaged in
                [[&text[..at], patch, &text[at + 1..]].concat(), [&text[..at], patch].concat()]
            {
                let outcome = parse(&damaged);
                let failed =
                    outcome.problems.iter().any(|problem| problem.severity == Severity::Error);
                assert_eq!(
                    outcome.config.is_none(),
                    failed,
                    "{}",
                    String::from_utf8_lossy(&damaged)
                );
                assert!(outcome.problems.iter().all(|problem| !problem.to_string().contains('\n')));
            }
        }
    }
}

#[test]
fn the_programs_settings_are_typed() {
    let config = valid(local(
        "kubernetesVersion: v1.33.4\nfeatureGates: [Mill=True]\ncomponents:\n  \
         kubelet: {maxPods: 77, failSwapOn: no, evictionHard: {memory.available: 5%}}\n  \
         apiServer: {extraArgs: {v: 2}, extraFiles: {audit-policy-file: policy}}",
    ));
    assert_eq!(config.kubernetes_version, Some(KubernetesVersion { minor: 33, patch: 4 }));
    let ComponentSettings { feature_gates, kubelet, control_plane } = config.components;
    assert_eq!(feature_gates, [("Mill".into(), true)].into());
    let expected = r#"{"evictionHard":{"memory.available":"5%"},"failSwapOn":false,"maxPods":77}"#;
    assert_eq!(serde_json::to_string(&kubelet).unwrap(), expected);
    assert_eq!(control_plane.api_server["v"], FlagValue::Text("2".into()));
    let file = FlagValue::File(Secret("policy\n".into()));
    assert_eq!(control_plane.api_server["audit-policy-file"], file);
}

#[test]
fn a_setting_that_would_be_ignored_or_lose_data_is_refused() {
    for (text, expected) in [
        ("kubernetesVersion: 1.34", "write all three numbers"),
        ("featureGates: [Mill]", "write Name=true"),
        ("featureGates: [Mill=true, Mill=false]", "given twice"),
        ("components: {kubelet: {maxPod: 9}}", "did you mean maxPods"),
        ("components: {kubelet: {maxPods: many}}", "whole number"),
        ("components: {etcd: {extraArgs: {data-dir: /tmp}}}", "depends on Garboard's value"),
        ("components: {etcd: {extraArgs: {initial-cluster: a}}}", "depends on Garboard's value"),
        ("components: {scheduler: {extraArgs: {--v: 2}}}", "without the leading --"),
        ("components: {scheduler: {extraArgs: {feature-gates: A=true}}}", "use featureGates"),
        ("components: {scheduler: {extraArgs: {v: 1, v: 2}}}", "already on line"),
        ("components: {scheduler: {extraArgs: [v=2]}}", "a mapping is expected"),
    ] {
        assert_only(Severity::Error, &local(text), expected);
    }
}

#[test]
fn each_pool_has_its_hosts_labels_and_taints() {
    let infra = "{name: infra, labels: {tier: gold, bare: }, taints: [{key: a.test/b, effect: NoSchedule}]}";
    let config = valid(local(&format!("compute: [{{name: worker, replicas: 2}}, {infra}]")));
    let pool = &config.worker_pools[1];
    assert_eq!((config.worker_replicas, &pool.hosts[..]), (3, &["infra-0".to_owned()][..]));
    assert_eq!((&*pool.labels["tier"], &*pool.labels["bare"]), ("gold", ""));
    assert_eq!(pool.taints[0].to_string(), "a.test/b=:NoSchedule");

    let listed = format!(
        "{HEAD}{HOSTS}      - {{name: i0, address: 192.0.2.30, role: worker, pool: infra}}\n"
    );
    let pools = valid(format!("{listed}compute: [{{name: worker}}, {infra}]")).worker_pools;
    assert_eq!([&pools[0].hosts[..], &pools[1].hosts[..]], [["w0"], ["i0"]]);
    assert_only(Severity::Error, &listed, "is not a pool of compute");
    assert!(valid(local("compute: [{name: worker, replicas: 2}]")).worker_pools.is_empty());
    assert!(valid(format!("{HEAD}{HOSTS}mastersSchedulable: true")).masters_schedulable);
}

#[test]
fn pools_and_backups_that_could_not_work_are_refused() {
    for (text, expected) in [
        ("compute: [{name: workers}]", "no pool is named worker"),
        ("compute: [{taints: [{key: a, effect: NoExecute}]}]", "the router could run nowhere"),
        ("compute: [{labels: {kubernetes.io/hostname: a}}]", "sets this key itself"),
        ("compute: [{labels: {tier: 'a b'}}]", "not a value that Kubernetes takes"),
        ("mastersSchedulable: true", "only workers run pods"),
        ("backups: {keep: 3}", "no backup is scheduled"),
        ("backups: {interval: 1h, directory: here}", "not an absolute path"),
        ("backups: {recipients: [AGE-SECRET-KEY-1Q]}", "the value is not a public key"),
    ] {
        assert_only(Severity::Error, &local(text), expected);
    }
}

#[test]
fn capabilities_are_a_baseline_and_more_by_name() {
    use garboard_config::Capability;
    assert_eq!(valid(local("")).capabilities, Capability::all());
    let only = "capabilities: {baselineCapabilitySet: None, additionalEnabledCapabilities: [routes, Ingress]}";
    assert_eq!(valid(local(only)).capabilities, [Capability::Routes].into());
    let typo = garboard_config::parse(
        local("capabilities: {additionalEnabledCapabilities: [Monitorng]}").as_bytes(),
    );
    assert!(typo.problems[0].to_string().contains("write Monitoring"));
}

#[test]
fn a_virtual_address_is_one_that_nothing_else_has() {
    let parse = |fields: &str| {
        let hosts = "hosts: [{name: a, address: 192.0.2.1, role: master}]";
        let platform = format!("platform: {{none: {{{hosts}, {fields}}}}}");
        garboard_config::parse(
            format!("apiVersion: v1\nmetadata: {{name: a}}\nbaseDomain: b.test\n{platform}")
                .as_bytes(),
        )
    };
    let good =
        parse("apiVIPs: [192.0.2.5], loadBalancerPool: [192.0.2.8 - 192.0.2.9, 192.0.2.16/30]");
    assert_eq!(good.config.unwrap().virtual_addresses.pool.len(), 4);
    for (fields, words) in [
        ("apiVIPs: [192.0.2.1]", "is that of a"),
        ("apiVIPs: [192.0.2.5], ingressVIPs: [192.0.2.5]", "given twice"),
        ("apiVIPs: [192.0.2.5], loadBalancer: {type: UserManaged}", "your own load balancer"),
        ("loadBalancerPool: [172.30.0.9]", "the cluster's own"),
        ("loadBalancerPool: [192.0.0.0/8]", "at most 256"),
        ("loadBalancerPool: [192.0.2.9-192.0.2.8]", "not a range"),
    ] {
        let outcome = parse(fields);
        assert!(
            outcome.config.is_none() && outcome.problems[0].to_string().contains(words),
            "{fields}: {:?}",
            outcome.problems
        );
    }
}

fn aws(platform: &str, rest: &str) -> String {
    format!("{HEAD}platform: {{aws: {{region: eu-west-1, {platform}}}}}\n{rest}\n")
}

#[test]
fn a_pool_on_aws_takes_what_it_leaves_out_from_the_default() {
    let config = valid(aws(
        "amiID: ami-0123abcd, defaultMachinePlatform: {type: c6i.large, rootVolume: {size: 60}}",
        "compute: [{name: worker, platform: {aws: {zones: [eu-west-1b], rootVolume: {type: gp2}, spotMarketOptions: {}}}}]",
    ));
    let Platform::Aws(platform) = config.platform else { panic!("{:?}", config.platform) };
    let root_volume =
        |kind: &str| RootVolume { size_gib: 60, volume_type: kind.into(), iops: None };
    let master = AwsMachines {
        zones: Vec::new(),
        instance_type: "c6i.large".into(),
        image: Some("ami-0123abcd".into()),
        root_volume: root_volume("gp3"),
        spot: None,
    };
    assert_eq!(platform.pools["master"], master);
    let (zones, spot) = (vec!["eu-west-1b".into()], Some(Spot::default()));
    let worker = AwsMachines { zones, spot, root_volume: root_volume("gp2"), ..master };
    assert_eq!(platform.pools["worker"], worker);
}

#[test]
fn what_aws_cannot_give_is_refused_by_name() {
    let cases = [
        ("publicIpv4Pool: pool-1", "", "does not support publicIpv4Pool"),
        ("lbType: Classic", "", "network load balancers only"),
        ("subnets: [vpc-0123abcd]", "", "subnet-0123abcd"),
        ("hostedZone: Z1", "", "needs a VPC of your own"),
        ("userTags: {Name: mine}", "", "sets this tag"),
        ("userTags: {team: a<b}", "", "would refuse this tag"),
        ("defaultMachinePlatform: {zones: [us-east-1a]}", "", "zone of eu-west-1"),
        ("defaultMachinePlatform: {rootVolume: {type: io2}}", "", "needs iops"),
        ("", "publish: Internal", "nothing could reach"),
        (
            "",
            "controlPlane: {name: master, platform: {aws: {spotMarketOptions: {}}}}",
            "only workers",
        ),
    ];
    for (platform, rest, expected) in cases {
        assert_only(Severity::Error, &aws(platform, rest), expected);
    }
}

fn gcp(platform: &str, rest: &str) -> String {
    format!("{HEAD}platform: {{gcp: {{projectID: shop, region: us-east1, {platform}}}}}\n{rest}\n")
}

#[test]
fn a_pool_on_gcp_takes_what_it_leaves_out_or_empty_from_the_default() {
    let config = valid(gcp(
        "defaultMachinePlatform: {type: e2-standard-4, osDisk: {diskSizeGB: 50}}",
        "compute: [{name: worker, platform: {gcp: {zones: [us-east1-b], osDisk: {DiskSizeGB: 0, diskType: ''}}}}]",
    ));
    let Platform::Gcp(platform) = config.platform else { panic!("{:?}", config.platform) };
    let master = GcpMachines {
        machine_type: "e2-standard-4".into(),
        disk_size_gb: 50,
        ..Default::default()
    };
    assert_eq!(platform.pools["master"], master);
    assert_eq!(
        platform.pools["worker"],
        GcpMachines { zones: vec!["us-east1-b".into()], ..master }
    );
}

#[test]
fn what_gcp_cannot_give_is_refused_by_name() {
    let cases = [
        ("networkProjectID: host", "", "does not support networkProjectID"),
        ("network: a, computeSubnet: b", "", "controlPlaneSubnet"),
        ("userLabels: [{key: Team, value: a}]", "", "would refuse this label"),
        ("defaultMachinePlatform: {zones: [us-east4-a]}", "", "zone of us-east1"),
        (
            "defaultMachinePlatform: {osDisk: {encryptionKey: {kmsKey: a}}}",
            "",
            "does not support encryptionKey",
        ),
        ("defaultMachinePlatform: {osDisk: {diskSizeGB: 8}}", "", "16"),
        ("", "publish: Internal", "nothing could reach"),
        ("", "networking: {machineNetwork: [{cidr: 10.0.0.0/25}]}", "to /24"),
    ];
    for (platform, rest, expected) in cases {
        assert_only(Severity::Error, &gcp(platform, rest), expected);
    }
}

fn openstack(platform: &str, rest: &str) -> String {
    format!("{HEAD}platform: {{openstack: {{computeFlavor: m1.large, {platform}}}}}\n{rest}\n")
}

const SUBNET: &str = "machinesSubnet: 0a1b2c3d-0000-4000-8000-00000000abcd";

#[test]
fn on_openstack_old_spellings_are_read_and_virtual_addresses_have_defaults() {
    let config = valid(openstack(
        "externalNetwork: public, lbFloatingIP: 192.0.2.9, ingressVIP: 10.0.0.80, externalDNS: null",
        "compute: [{name: worker, platform: {openstack: {zones: [''], rootVolume: {size: 30, types: [fast]}}}}]",
    ));
    let addresses = &config.virtual_addresses;
    assert_eq!(
        (addresses.api, addresses.ingress),
        (Some([10, 0, 0, 5].into()), Some([10, 0, 0, 80].into()))
    );
    let Platform::OpenStack(platform) = config.platform else { panic!("{:?}", config.platform) };
    assert_eq!(platform.api_floating_ip, Some([192, 0, 2, 9].into()));
    let root_volume = Some(CinderVolume { size_gib: 30, volume_type: Some("fast".into()) });
    assert_eq!(
        platform.pools["worker"],
        OpenStackMachines { flavor: "m1.large".into(), root_volume, ..Default::default() }
    );
    assert_eq!(valid(openstack(SUBNET, "")).virtual_addresses, Default::default());
}

#[test]
fn kuryr_gets_the_built_in_network() {
    let text = openstack(SUBNET, "networking: {networkType: Kuryr}");
    assert_only(Severity::Warning, &text, "built-in network in place of Kuryr");
    assert_eq!(valid(text).networking.network_type, NetworkType::BuiltIn);
}

#[test]
fn what_openstack_cannot_give_is_refused_by_name() {
    assert_only(Severity::Error, &openstack("cloud: a", ""), "externalNetwork");
    assert_only(
        Severity::Error,
        &openstack(SUBNET, "").replace("computeFlavor: m1.large,", "defaultMachinePlatform: {},"),
        "has no flavour",
    );
    for (platform, rest, expected) in [
        ("controlPlanePort: {network: {name: a}}", "", "does not support controlPlanePort"),
        (
            "defaultMachinePlatform: {additionalNetworkIDs: [a]}",
            "",
            "does not support additionalNetworkIDs",
        ),
        ("loadBalancer: {type: UserManaged}", "", "a load balancer of your own"),
        ("loadBalancerPool: [10.0.0.50]", "", "from Octavia"),
        ("clusterOSImage: 'https://images.test/a.qcow2'", "", "does not upload"),
        ("externalDNS: [192.0.2.53]", "", "keeps its name servers"),
        ("apiVIPs: [10.0.0.50]", "", "ingressVIPs is missing"),
        ("apiVIPs: [10.0.0.1], ingressVIPs: [10.0.0.9]", "", "not a host's address"),
        ("apiFloatingIP: 192.0.2.9", "publish: Internal", "no floating address"),
    ] {
        assert_only(Severity::Error, &openstack(&format!("{SUBNET}, {platform}"), rest), expected);
    }
}
