//! How sightings become a verdict. These use only the rules in code and a few of their own, so that they test the
//! reasoning and not the catalogue.

mod comfort;
mod facts;
mod floor;
mod graph;
mod products;
mod relevance;
mod running;
mod workloads;

use std::sync::LazyLock;

use garboard_diagnose::{Analyzer, Area, Diagnosis, Input, Outcome, Stage, Verdict};

const RULES: [(&str, &str); 4] = [
    (
        "spring-sprung",
        "area = 'pod-network'\nstrength = 'likely'\ncrash = true\npatterns = ['spring has sprung']",
    ),
    (
        "gear-jammed",
        "area = 'pod-network'\nstrength = 'likely'\npatterns = ['gear (?<gear>\\w+) is jammed']\ncleared_by = ['gear (?<gear>\\w+) turns again']",
    ),
    (
        "belt-slipping",
        "area = 'storage'\nstrength = 'likely'\ntransient = true\npatterns = ['belt is slipping']",
    ),
    (
        "axle-snapped",
        "area = 'config'\nstrength = 'decisive'\npermanent = true\npatterns = ['axle has snapped']",
    ),
];

static ANALYZER: LazyLock<Analyzer> = LazyLock::new(|| {
    let folder = tempfile::tempdir().expect("a temporary folder");
    for (id, fields) in RULES {
        let text =
            format!("version = 1\nsummary = '{id}'\nexplanation = 'why'\nfix = 'how'\n{fields}");
        std::fs::write(folder.path().join(format!("{id}.toml")), text).expect("a writable folder");
    }
    Analyzer::with_rules(&[folder.path().to_owned()]).expect("valid rules")
});

fn analyze(files: &[(&str, &str)]) -> Diagnosis {
    let inputs: Vec<_> = files
        .iter()
        .map(|(name, text)| Input::Bytes { name: (*name).into(), bytes: (*text).into() })
        .collect();
    ANALYZER.analyze(&inputs)
}

fn cause(diagnosis: &Diagnosis) -> Option<(&str, Area)> {
    diagnosis.causes.first().and_then(|cause| Some((cause.id.as_str(), cause.area?)))
}

/// An hour of one host's journal, with a line every 5 seconds. `say` is given the minute.
fn journal(host: &str, say: impl Fn(u32) -> Option<&'static str>) -> String {
    let line = |tick: u32| {
        let (minute, second) = (tick / 12, tick % 12 * 5);
        format!(
            "Mar 04 05:{minute:02}:{second:02} {host} mill[7]: {}\n",
            say(minute).unwrap_or("grinding")
        )
    };
    (0..720).map(line).collect()
}

fn installer(steps: &[(&str, &str)]) -> String {
    steps
        .iter()
        .map(|(time, message)| {
            format!("time=\"2031-03-04T{time}:00+01:00\" level=info msg=\"{message}\"\n")
        })
        .collect()
}

const WAITING: (&str, &str) = ("06:00", "Waiting up to 30m0s for bootstrapping to complete...");
const GAVE_UP: (&str, &str) =
    ("06:30", "Bootstrap failed to complete: timed out waiting for the condition");

#[test]
fn a_time_out_alone_is_inconclusive_and_says_what_to_collect() {
    let diagnosis = analyze(&[("install.log", &installer(&[WAITING, GAVE_UP]))]);
    assert_eq!((diagnosis.verdict, diagnosis.causes.len()), (Verdict::Inconclusive, 0));
    assert_eq!(
        (diagnosis.progress.stage, diagnosis.progress.outcome),
        (Some(Stage::Bootstrap), Outcome::Failed)
    );
    assert!(diagnosis.missing[0].how.contains("gather bootstrap"));
}

#[test]
fn an_error_that_stopped_is_set_aside_and_one_that_lasted_is_the_cause() {
    let log = installer(&[WAITING, GAVE_UP]);
    let early = analyze(&[
        ("install.log", &log),
        ("node.log", &journal("w-0", |minute| (minute < 9).then_some("belt is slipping"))),
    ]);
    assert_eq!((cause(&early), early.set_aside[0].id.as_str()), (None, "belt-slipping"));
    assert_eq!(early.noise, []);

    let lasting = analyze(&[
        ("install.log", &log),
        ("node.log", &journal("w-0", |_| Some("belt is slipping"))),
    ]);
    assert_eq!(cause(&lasting), Some(("belt-slipping", Area::Storage)));
    assert!(!lasting.causes[0].healed && !lasting.causes[0].certain);
    assert_eq!(lasting.causes[0].first_seen.unwrap().to_string(), "2031-03-04T05:00:00");
    assert_eq!(lasting.chain.len(), 2);
}

#[test]
fn a_fault_that_healed_after_the_installer_gave_up_is_still_the_cause() {
    let node = journal("w-0", |minute| {
        Some(if minute < 35 { "gear a is jammed" } else { "gear a turns again" })
    });
    let diagnosis =
        analyze(&[("install.log", &installer(&[WAITING, GAVE_UP])), ("node.log", &node)]);
    assert_eq!(cause(&diagnosis), Some(("gear-jammed", Area::PodNetwork)));
    assert!(diagnosis.causes[0].healed);
    assert!(diagnosis.causes[0].evidence[1].text.contains("turns again"));
}

#[test]
fn only_the_same_host_and_subject_clear_a_fault() {
    let fault = "Mar 04 05:00:00 w-0 mill[7]: gear a is jammed\n";
    let after =
        |line: &str| analyze(&[("nodes.log", &format!("{fault}Mar 04 05:01:00 {line}"))]).verdict;
    assert_eq!(after("w-0 mill[7]: gear a turns again"), Verdict::Inconclusive);
    assert_eq!(after("w-1 mill[7]: gear a turns again"), Verdict::CauseFound);
    assert_eq!(after("w-0 mill[7]: gear b turns again"), Verdict::CauseFound);
}

#[test]
fn a_panic_is_in_force_until_its_process_restarts() {
    let panic = "Mar 04 05:00:00 cp-0 kubelet[7]: E0304 05:00:00.1 7 runtime.go:69] Observed a panic: nil map\n";
    let later = |pid: u32| {
        analyze(&[("node.log", &format!("{panic}Mar 04 05:20:00 cp-0 kubelet[{pid}]: syncing"))])
    };
    assert_eq!(later(7).causes[0].area, Some(Area::Kubelet));
    assert_eq!(later(8).verdict, Verdict::Inconclusive);
}

#[test]
fn a_panic_is_placed_by_its_stack() {
    let stack = "panic: widget overflow\n\ngoroutine 1 [running]:\nmain.run()\n\t/src/github.com/cri-o/cri-o/server/run.go:12 +0x1c\n";
    assert_eq!(
        cause(&analyze(&[("paste", stack)])),
        Some(("component-panic", Area::ContainerRuntime))
    );
}

#[test]
fn the_deepest_broken_component_explains_the_others() {
    let pods = "kube-system coredns-x7k2p 0/1 CrashLoopBackOff 9 30m\nkube-system kube-apiserver-cp-0 0/1 CrashLoopBackOff 9 30m\nkube-system etcd-cp-0 0/1 CrashLoopBackOff 9 30m\n";
    let diagnosis = analyze(&[("pods.txt", pods)]);
    assert_eq!((diagnosis.causes.len(), diagnosis.causes[0].area), (1, Some(Area::Etcd)));
    assert_eq!(diagnosis.symptoms.len(), 2);
}

#[test]
fn an_earlier_attempt_and_a_later_gather_do_not_count() {
    let start = |time| (time, "OpenShift Installer 4.30.1");
    let assets = |time| (time, "Consuming Install Config from target directory");
    let first = [
        start("04:00"),
        assets("04:00"),
        ("04:01", "Creating infrastructure resources..."),
        ("04:02", "axle has snapped"),
    ];
    assert_eq!(
        cause(&analyze(&[("log", &installer(&first))])),
        Some(("axle-snapped", Area::Config))
    );
    let again = [&first[..], &[start("05:00"), assets("05:00")]].concat();
    assert_eq!(cause(&analyze(&[("log", &installer(&again))])), None);
    let done = [
        &again[..],
        &[("06:00", "Install complete!"), start("07:00"), ("07:00", "axle has snapped")],
    ]
    .concat();
    assert_eq!(analyze(&[("log", &installer(&done))]).verdict, Verdict::Healthy);
}

#[test]
fn installs_are_kept_apart() {
    let api = |name: &str| {
        format!("Waiting up to 20m0s for the Kubernetes API at https://api.{name}.lab.test:6443...")
    };
    let good = installer(&[("06:00", &api("one")), ("07:00", "Install complete!")]);
    let bad = installer(&[("06:00", &api("two")), ("06:10", "axle has snapped")]);
    let diagnosis = analyze(&[("bad.log", &bad), ("good.log", &good)]);
    assert_eq!(diagnosis.progress.cluster.as_deref(), Some("two.lab.test"));
    assert_eq!(
        (diagnosis.verdict, diagnosis.other_installs[0].verdict),
        (Verdict::CauseFound, Verdict::Healthy)
    );
}

#[test]
fn of_two_snapshots_the_later_counts() {
    let row = |age: &str, state: &str| {
        format!("csr-4xk2p {age} kubernetes.io/kubelet-serving system:node:w-0 <none> {state}")
    };
    let diagnosis =
        analyze(&[("a.txt", &row("40m", "Approved,Issued")), ("b.txt", &row("30m", "Pending"))]);
    assert_eq!(cause(&diagnosis), None);
    assert!(diagnosis.notes[0].contains("a.txt:1 is later than b.txt:1"), "{:?}", diagnosis.notes);
}

#[test]
fn a_crash_loop_is_certain_unless_it_waits_for_something() {
    let exits = |count: u32| -> String {
        let line = |n| {
            format!(
                "time=\"2031-03-04T05:00:{:02}Z\" level=error msg=\"kube-scheduler exited with status 1 after 0.3s; restart {n} in 4s\"\n",
                n * 5
            )
        };
        (1..=count).map(line).collect()
    };
    let is_certain = |count, last_words: &str| {
        let files = [
            ("control-plane/cp-0/journals/agent.log", &exits(count)[..]),
            ("control-plane/cp-0/journals/kube-scheduler.log", last_words),
        ];
        analyze(&files).causes.first().is_some_and(|cause| cause.certain)
    };
    assert!(is_certain(6, "Error: the widget list is upside down"));
    assert!(!is_certain(2, "Error: the widget list is upside down"));
    assert!(!is_certain(6, "Error: dial tcp 192.0.2.1:6443: connect: connection refused"));
}

#[test]
fn secrets_and_control_characters_stay_out() {
    let diagnosis = analyze(&[(
        "in\x1b[2Jput",
        "FATAL axle has snapped\x07 at https://ops:hunter2@proxy.test password=hunter2 \u{9b}31m",
    )]);
    let json = serde_json::to_string(&diagnosis).unwrap();
    assert!(
        json.contains("axle has snapped")
            && !json.contains("hunter2")
            && !json.contains("\\u00")
            && !json.contains('\u{9b}'),
        "{json}"
    );
    assert_eq!(serde_json::from_str::<Diagnosis>(&json).unwrap(), diagnosis);
}

#[test]
fn a_secret_on_the_line_after_its_name_stays_out() {
    let diagnosis = analyze(&[("paste", "FATAL axle has snapped for the password:\nswordfish")]);
    assert_eq!(diagnosis.causes[0].evidence[1].text, "REDACTED");
}

#[test]
fn the_further_lines_of_an_error_are_cited() {
    let text =
        "ERROR Error: the widget was refused\nERROR\nERROR Widgets come in pairs.\nINFO Tidying up";
    let diagnosis = analyze(&[("paste", text)]);
    assert_eq!(cause(&diagnosis), Some(("unexplained-error", Area::CloudApi)));
    let lines: Vec<_> = diagnosis.causes[0].evidence.iter().map(|cited| cited.line).collect();
    assert_eq!(lines, [1, 3]);
}

#[test]
fn an_error_of_a_set_up_program_is_a_cause_unless_its_reason_is_cut_off() {
    let line = "Mar 04 05:06:07 n1 configure-ovs.sh[7]: Error: the bridge is upside down";
    assert_eq!(cause(&analyze(&[("paste", line)])), Some(("unexplained-error", Area::HostNetwork)));
    assert_eq!(analyze(&[("paste", &format!("{line}>"))]).verdict, Verdict::Inconclusive);
}

#[test]
fn a_failure_that_a_playbook_ignores_gives_way_to_a_later_one() {
    let ignored = "fatal: [n1]: FAILED! => the axle has snapped\n...ignoring\n";
    assert_eq!(cause(&analyze(&[("paste", ignored)])), Some(("axle-snapped", Area::Config)));
    let text = format!("{ignored}TASK [turn]\nfatal: [n1]: FAILED! => gear two is jammed");
    assert_eq!(cause(&analyze(&[("paste", &text)])), Some(("gear-jammed", Area::PodNetwork)));
}

#[test]
fn a_wait_for_the_provider_is_a_cause_only_if_it_ends_with_a_reason() {
    let waited = |end: &str| {
        analyze(&[("paste", &format!("ERROR Error: Error waiting for widget: {end}"))]).verdict
    };
    assert_eq!(waited("its shape is not on offer"), Verdict::CauseFound);
    assert_eq!(waited("context deadline exceeded"), Verdict::Inconclusive);
}

#[test]
fn a_crash_that_only_the_installer_still_quotes_is_over() {
    const CRASH: &str = "the spring has sprung";
    let said = |time: &str, message: &str| {
        format!("time=\"2026-03-04T05:{time}Z\" level=info msg=\"{message}\"\n")
    };
    let run = |minute: &str| {
        let start = |message| said(&format!("{minute}:00"), message);
        let quote = |second| {
            said(&format!("{minute}:{second}"), &format!("Pod a/b has no pod sandbox yet: {CRASH}"))
        };
        start("Garboard 0.1.0")
            + &start("Creating infrastructure resources...")
            + &["10", "25", "40"].map(quote).concat()
    };
    let installer = run("00") + &said("00:50", "failed to initialize the cluster") + &run("01");
    let causes = |times: &[&str]| {
        let line = |time| format!("2026-03-04T05:{time}+00:00 worker-0 mill[7]: {CRASH}\n");
        let journal: String = times.iter().map(line).collect();
        analyze(&[(".openshift_install.log", &installer), ("mill.log", &journal)]).causes
    };
    assert!(causes(&["00:05", "00:20", "00:35"]).is_empty());
    let unfixed = causes(&["00:05", "00:20", "00:35", "01:35"]);
    assert_eq!((unfixed[0].certain, &*unfixed[0].evidence[0].file), (true, "mill.log"));
}

#[test]
fn the_last_words_of_a_crash_looping_container_have_lasted() {
    let cause_with = |status: &str| {
        let pods = format!(
            "NAMESPACE   NAME     READY   STATUS             RESTARTS   AGE\n\
             mills       mill-1   0/1     {status:<16}   2          5m\n"
        );
        let diagnosis = analyze(&[
            ("log-bundle-1/resources/pods.txt", &pods),
            (
                "log-bundle-1/workers/w-0/containers/mills_mill-1_mill-4.log",
                "2031-03-04T05:00:00.000000000Z stderr F the belt is slipping\n",
            ),
        ]);
        diagnosis.causes.first().map(|cause| cause.id.clone())
    };
    assert_eq!(cause_with("CrashLoopBackOff").as_deref(), Some("belt-slipping"));
    assert_eq!(cause_with("Running"), None);
}

#[test]
fn a_healthy_cluster_does_not_hide_a_host_that_could_not_be_set_up() {
    let log = [
        "Garboard 0.1.0",
        "Creating infrastructure resources...",
        "Install complete!",
        "Garboard 0.1.0",
        "Creating infrastructure resources...",
        "failed to create cluster: w-9: the axle has snapped",
    ];
    let line = |(minute, message)| {
        format!("time=\"2031-03-04T05:0{minute}:00Z\" level=info msg=\"{message}\"\n")
    };
    let diagnosis = analyze(&[
        (".openshift_install.log", &log.iter().enumerate().map(line).collect::<String>()),
        (
            "version.txt",
            "NAME      VERSION   AVAILABLE   PROGRESSING   SINCE   STATUS\n\
             version   0.1.0     True        False         5m      Cluster version is 0.1.0\n",
        ),
    ]);
    assert_eq!(cause(&diagnosis), Some(("axle-snapped", Area::Config)));
    assert!(!diagnosis.causes[0].healed && diagnosis.notes.is_empty(), "{diagnosis:?}");
}

#[test]
fn a_webhook_whose_backend_may_be_starting_is_given_time() {
    let cause_after_a_minute_of = |error: &str| {
        let installer = ["Garboard 0.1.0", "Creating infrastructure resources..."]
            .map(|message| format!("time=\"2031-03-04T05:00:00Z\" level=info msg=\"{message}\"\n"));
        let line = |second| {
            format!(
                "2031-03-04T05:00:{second:02}+00:00 master-0 kube-apiserver[7]: \
                 failed calling webhook \"gate.example.test\": failed to call webhook: {error}\n"
            )
        };
        let pods = "NAMESPACE   NAME     READY   STATUS    RESTARTS   AGE\n\
                    policy      gate-1   1/1     Running   0          1m\n";
        let diagnosis = analyze(&[
            ("log-bundle-1/.openshift_install.log", &installer.concat()),
            ("log-bundle-1/resources/pods.txt", pods),
            ("log-bundle-1/kube-apiserver.log", &(1..60).map(line).collect::<String>()),
        ]);
        diagnosis.causes.first().map(|cause| cause.summary.clone())
    };
    for starting in [
        r#"Post "https://gate.policy.svc:443/": no endpoints available for service "gate""#,
        r#"Post "https://gate.policy.svc:443/": EOF"#,
        r#"an error on the server ("Bad Gateway") has prevented the request from succeeding"#,
        "the server is currently unable to handle the request",
    ] {
        assert_eq!(cause_after_a_minute_of(starting), None, "{starting}");
    }
    let podless =
        r#"Post "https://gate.empty.svc:443/": no endpoints available for service "gate""#;
    assert_eq!(
        cause_after_a_minute_of(podless).as_deref(),
        Some("The API server cannot call the admission webhook gate.example.test")
    );
}

#[test]
fn a_log_that_a_power_cut_left_a_hole_in_is_still_read() {
    let log = format!(
        "Mar 04 05:00:00 w-0 mill[7]: grinding\n{}Mar 04 05:09:00 w-0 mill[8]: the axle has snapped\n",
        "\0".repeat(3000)
    );
    assert_eq!(cause(&analyze(&[("mill.log", &log)])), Some(("axle-snapped", Area::Config)));
}
