//! The hosts that a config asks for.

use anyhow::{Context, Result};
use garboard_api::{ClusterSpec, Member};
use garboard_config::{Capability, InstallConfig};

use crate::settings::{WantedHost, settings_of};

/// Control-plane hosts come first. A host that is there keeps its pod subnet, and a new one
/// never gets the subnet of a host that is still there. A pool whose size in the config is that of `earlier` keeps
/// the workers that the cluster has scaled it to.
pub fn plan(
    config: &InstallConfig,
    cluster: &ClusterSpec,
    staying: &[Member],
    leaving: &[Member],
    earlier: Option<&ClusterSpec>,
) -> Result<Vec<Member>> {
    let (settings, present) = (settings_of(config), &[staying, leaving].concat());
    let keeping = if settings.chooses_addresses() { present } else { staying };
    let mut wanted = settings.hosts(config, worker_names(cluster, staying, earlier), keeping)?;
    wanted.sort_by_key(|host| host.role);
    let mut taken = present.to_vec();
    let mut members = Vec::new();
    for WantedHost { name, role, address, is_node } in wanted {
        let same = present
            .iter()
            .find(|member| (&member.name, member.role, member.address) == (&name, role, address));
        let pod_subnet =
            same.map(|member| member.pod_subnet).or_else(|| cluster.free_pod_subnet(&taken));
        let pod_subnet = pod_subnet
            .with_context(|| format!("networking.clusterNetwork has no share left for {name}"))?;
        let member = Member { name, role, address, pod_subnet, is_node };
        taken.push(member.clone());
        members.push(member);
    }
    Ok(members)
}

/// A pool that shrinks keeps its numbered workers longest, and one that grows takes the lowest free numbers.
fn worker_names(
    cluster: &ClusterSpec,
    present: &[Member],
    earlier: Option<&ClusterSpec>,
) -> Vec<String> {
    let scaling = earlier.filter(|it| it.has(Capability::MachineAPI));
    let unchanged = scaling.map(ClusterSpec::pool_sizes).unwrap_or_default();
    let of_pool = |(pool, size): (&str, u32)| {
        let is_in_pool = |name: &&str| name.rsplit_once('-').is_some_and(|(it, _)| it == pool);
        let names = present.iter().map(|host| host.name.as_str()).filter(is_in_pool);
        let mut names: Vec<_> = names.map(String::from).collect();
        names.sort_by_key(|name| (name.len(), name.clone()));
        let count = if unchanged.contains(&(pool, size)) { names.len() } else { size as usize };
        let fresh = (0..).map(|n| format!("{pool}-{n}")).filter(|name| !names.contains(name));
        names.iter().cloned().chain(fresh).take(count).collect::<Vec<_>>()
    };
    cluster.pool_sizes().into_iter().flat_map(of_pool).collect()
}

#[cfg(test)]
mod tests {
    use garboard_assets::catalog::ClusterId;

    use super::*;
    use crate::cluster_spec;

    #[test]
    fn a_pool_that_grows_moves_no_other_pools_host() {
        let planned = |workers: u32, present: &[Member]| {
            let yaml = format!(
                "apiVersion: v1\nmetadata: {{name: a}}\nbaseDomain: b.test\nplatform: local\n\
                 compute: [{{name: worker, replicas: {workers}}}, {{name: infra}}]"
            );
            let config = garboard_config::parse(yaml.as_bytes()).config.unwrap();
            plan(&config, &cluster_spec(&config, &ClusterId("id".into())), present, &[], None)
                .unwrap()
        };
        let before = planned(1, &[]);
        let after = planned(2, &before);
        assert!(before.iter().all(|member| after.contains(member)));
        assert_eq!((&*after[2].name, after[2].address), ("worker-1", [10, 0, 0, 22].into()));
    }

    #[test]
    fn a_scaled_pool_stays_so_until_the_config_gives_another_size() {
        let config = garboard_config::parse(garboard_config::DEFAULT_INSTALL_CONFIG.as_bytes());
        let config = config.config.unwrap();
        let earlier = cluster_spec(&config, &ClusterId("id".into()));
        let worker = plan(&config, &earlier, &[], &[], None).unwrap().remove(1);
        let present = ["worker-x7k2p", "worker-0", "worker-b9zzq"]
            .map(|name| Member { name: name.into(), ..worker.clone() });
        let names = |worker_replicas, present: &[Member]| {
            let cluster = ClusterSpec { worker_replicas, ..earlier.clone() };
            worker_names(&cluster, present, Some(&earlier)).join(" ")
        };
        assert_eq!(names(1, &present), "worker-0 worker-b9zzq worker-x7k2p");
        assert_eq!(names(1, &[]), "");
        assert_eq!(names(2, &present), "worker-0 worker-b9zzq");
        assert_eq!(names(2, &present[..1]), "worker-x7k2p worker-0");
    }

    #[test]
    fn hosts_keep_their_subnets_as_the_cluster_grows() {
        let mut config = garboard_config::parse(garboard_config::DEFAULT_INSTALL_CONFIG.as_bytes())
            .config
            .unwrap();
        let cluster = cluster_spec(&config, &ClusterId("id".into()));
        let before = plan(&config, &cluster, &[], &[], None).unwrap();
        config.control_plane_replicas = 3;
        let after = plan(&config, &cluster, &before, &[], None).unwrap();
        let shown: Vec<_> = after
            .iter()
            .map(|member| format!("{} {} {}", member.name, member.address, member.pod_subnet))
            .collect();
        assert_eq!(
            shown,
            [
                "master-0 10.0.0.10 10.128.0.0/23",
                "master-1 10.0.0.11 10.128.4.0/23",
                "master-2 10.0.0.12 10.128.6.0/23",
                "worker-0 10.0.0.20 10.128.2.0/23",
            ]
        );
    }
}
