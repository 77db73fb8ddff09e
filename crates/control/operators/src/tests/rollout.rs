use std::time::Duration;

use garboard_api::ClusterSpec;
use garboard_testkit::{Scene, ready_node, until};
use serde_json::json;

use super::running::Running;

const HOSTS: [&str; 5] = ["master-0", "master-1", "master-2", "worker-0", "worker-1"];

/// Every host has been sent `version`, and each worker has a pod.
fn upgrade_to(version: &str) -> (Scene, ClusterSpec) {
    let scene = Scene::new(3, 2).unwrap();
    let mut cluster = ClusterSpec { generation: 2, ..scene.record.cluster.clone() };
    let software = &mut cluster.revision.as_mut().unwrap().software;
    (software.kubernetes, software.release_digest) = (version.parse().unwrap(), version.into());
    for name in HOSTS {
        scene.agents.host(name, |host| host.revision.staged.push(software.id()));
    }
    for node in &HOSTS[3..] {
        scene.api.put("pods", json!({"metadata": {"namespace": "shop", "name": node}, "spec": {"nodeName": node, "containers": []}}));
    }
    (scene, cluster)
}

fn turns(scene: &Scene) -> String {
    scene.journal.of(&["try", "keep", "evict"]).join(", ")
}

fn cordoned(scene: &Scene) -> usize {
    scene.api.all("nodes").iter().filter(|node| node["spec"]["unschedulable"] == true).count()
}

const MASTERS_TURNS: &str =
    "try master-0, keep master-0, try master-1, keep master-1, try master-2, keep master-2";

#[tokio::test(start_paused = true)]
async fn a_minor_upgrade_takes_one_host_at_a_time_through_changes_of_leader() {
    let (scene, cluster) = upgrade_to("1.34.3");
    for step in ["try master-1", "evict pods/worker-0", "keep worker-0", "keep worker-1"] {
        let _leader = Running::start(&scene, &cluster);
        until(step, || turns(&scene).contains(step)).await;
    }
    let _leader = Running::start(&scene, &cluster);
    until("all nodes take pods", || cordoned(&scene) == 0).await;
    let workers = "evict pods/worker-0, try worker-0, keep worker-0, evict pods/worker-1, try worker-1, keep worker-1";
    assert_eq!(turns(&scene), format!("{MASTERS_TURNS}, {workers}"));
}

#[tokio::test(start_paused = true)]
async fn a_patch_upgrade_evicts_no_pod() {
    let (scene, cluster) = upgrade_to("1.33.5");
    let _leader = Running::start(&scene, &cluster);
    until("the last host is done", || turns(&scene).contains("keep worker-1")).await;
    assert_eq!(
        turns(&scene),
        format!("{MASTERS_TURNS}, try worker-0, keep worker-0, try worker-1, keep worker-1")
    );
}

#[tokio::test(start_paused = true)]
async fn a_rollback_stops_the_rollout_and_returns_the_node_to_service() {
    let (scene, cluster) = upgrade_to("1.34.3");
    scene.agents.host("worker-0", |host| host.fails_trials = true);
    let leader = Running::start(&scene, &cluster);
    until("it is reported", || leader.conditions("machine-config").report_a_rollback()).await;
    tokio::time::sleep(Duration::from_secs(120)).await;
    assert_eq!(turns(&scene), format!("{MASTERS_TURNS}, evict pods/worker-0, try worker-0"));
    assert_eq!(cordoned(&scene), 0);
}

#[tokio::test(start_paused = true)]
async fn no_control_plane_host_goes_down_while_another_is() {
    let (scene, cluster) = upgrade_to("1.34.3");
    scene.agents.host("master-2", |host| host.is_down = true);
    let leader = Running::start(&scene, &cluster);
    tokio::time::sleep(Duration::from_secs(120)).await;
    assert!(leader.says("machine-config", "Host master-2 holds up the rollout"));
    assert_eq!(turns(&scene), "");
    scene.agents.host("master-2", |host| host.is_down = false);
    until("it goes on", || turns(&scene).starts_with(MASTERS_TURNS)).await;
}

#[tokio::test(start_paused = true)]
async fn the_leader_passes_the_change_to_a_slow_host_before_its_own_turn() {
    let (scene, cluster) = upgrade_to("1.34.3");
    scene.agents.host("worker-0", |host| host.delay = Duration::from_secs(3));
    let _leader = Running::start(&scene, &cluster);
    until("its turn begins", || turns(&scene) == "try master-0").await;
    assert_eq!(scene.agents.host("worker-0", |host| host.config.cluster.generation), 2);
}

#[tokio::test(start_paused = true)]
async fn a_dead_worker_neither_holds_up_the_control_plane_nor_counts_as_done() {
    let (scene, cluster) = upgrade_to("1.34.3");
    scene.agents.host("worker-0", |host| host.is_down = true);
    let leader = Running::start(&scene, &cluster);
    until("its turn begins", || leader.says("machine-config", "master-0 is restarting")).await;
    assert!(leader.says("machine-config", "0 of 5 hosts are done"));
    until("the control plane is done", || turns(&scene) == MASTERS_TURNS).await;
}

#[tokio::test(start_paused = true)]
async fn new_registry_settings_reach_one_node_at_a_time_though_none_is_ready() {
    let scene = Scene::new(3, 2).unwrap();
    let mut cluster = ClusterSpec { generation: 2, ..scene.record.cluster.clone() };
    cluster.revision.as_mut().unwrap().registries.trust_bundle = Some("another".into());
    for name in &HOSTS[3..] {
        let mut node = ready_node(name);
        node["status"]["conditions"][0]["status"] = "False".into();
        scene.api.put("nodes", node);
    }
    let _leader = Running::start(&scene, &cluster);
    until("the last node is done", || turns(&scene).contains("keep worker-1")).await;
    assert_eq!(turns(&scene), "try worker-0, keep worker-0, try worker-1, keep worker-1");
}
