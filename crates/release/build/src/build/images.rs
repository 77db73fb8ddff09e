//! OCI archives of one layer each. The same programs always give the same bytes.
//! Layers are not compressed, for a node would only spend time undoing it.

use std::fs::File;
use std::io;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use garboard_release::archive::{
    append_bytes, append_dir, append_file, append_port_capability, append_symlink,
};
use garboard_release::error::{IoContext, Result};
use garboard_release::manifest::{Image, Package, to_json};
use garboard_release::{
    COREDNS_IMAGE, PAUSE_IMAGE, REGISTRY_IMAGE, TOOLS_IMAGE, TRAEFIK_IMAGE, files, tool,
};
use serde_json::{Value, json};

use super::unpacked::{LOADER, Unpacked};

const PASSWD: &str = "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n";
const GROUP: &str = "root:x:0:\nnogroup:x:65534:\n";
const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";

/// An image around one program.
struct Plan {
    /// With `latest`. The archive also gives it the tag of its package's version.
    name: &'static str,
    package: &'static str,
    /// Each file's path in the image, and on this machine.
    files: Vec<(&'static str, PathBuf)>,
    /// More names for the first file, in `/bin`.
    commands: Vec<String>,
    config: Value,
    /// The program may listen on ports below 1024, though it is not root.
    binds_low_ports: bool,
}

pub fn make_all(
    debian: &Unpacked,
    packages: &[Package],
    tree: &Path,
    work: &Path,
) -> Result<Vec<Image>> {
    let busybox = debian.path("usr/bin/busybox");
    let commands = tool::run("busybox", Command::new(&busybox).arg("--list"))?;
    let commands: Vec<_> =
        commands.lines().filter(|&name| name != "busybox").map(str::to_owned).collect();
    let pause = Plan {
        name: PAUSE_IMAGE,
        package: "catatonit",
        files: vec![("pause", debian.path("usr/bin/catatonit"))],
        commands: Vec::new(),
        config: json!({"Entrypoint": ["/pause", "-P"], "User": "65535:65535"}),
        binds_low_ports: false,
    };
    let coredns = Plan {
        name: COREDNS_IMAGE,
        package: "coredns",
        files: vec![("coredns", tree.join("bin/coredns"))],
        commands: Vec::new(),
        config: json!({"Entrypoint": ["/coredns"]}),
        binds_low_ports: false,
    };
    let traefik = Plan {
        name: TRAEFIK_IMAGE,
        package: "traefik",
        // It is position-independent, so a loader must relocate it.
        files: vec![
            ("traefik", tree.join("bin/traefik")),
            ("lib64/ld-linux-x86-64.so.2", debian.library(LOADER)),
        ],
        commands: Vec::new(),
        config: json!({"Entrypoint": ["/traefik"], "User": "65534:65534"}),
        binds_low_ports: true,
    };
    let registry = Plan {
        name: REGISTRY_IMAGE,
        package: "docker-registry",
        files: vec![
            ("bin/busybox", busybox.clone()),
            ("registry", debian.path("usr/bin/docker-registry")),
            ("lib64/ld-linux-x86-64.so.2", debian.library(LOADER)),
            ("lib64/libc.so.6", debian.library("libc.so.6")),
        ],
        commands: commands.clone(),
        config: json!({"Entrypoint": ["/registry"], "Env": ["PATH=/bin", "LD_LIBRARY_PATH=/lib64"], "User": "65534:65534"}),
        binds_low_ports: false,
    };
    let tools = Plan {
        name: TOOLS_IMAGE,
        package: "busybox-static",
        files: vec![("bin/busybox", busybox)],
        commands,
        config: json!({"Cmd": ["sh"], "Env": ["PATH=/usr/local/bin:/usr/bin:/bin"]}),
        binds_low_ports: false,
    };

    let plans = [
        ("pause", pause),
        ("coredns", coredns),
        ("traefik", traefik),
        ("registry", registry),
        ("tools", tools),
    ];
    let mut images = Vec::new();
    for (short_name, plan) in plans {
        let file = format!("images/{short_name}.tar");
        let package = packages.iter().find(|package| package.name == plan.package);
        let version = &package.expect("each image's program is from a package").version;
        let name = plan.name.replace("latest", tag_of(version));
        make(&plan, &name, &tree.join(&file), work)?;
        let sha256 = files::sha256_of_file(&tree.join(&file))?;
        images.push(Image { name, file, sha256 });
    }
    // Traefik runs only as a pod.
    files::remove(&tree.join("bin/traefik"))?;
    Ok(images)
}

/// The program's own version, without what Debian adds to it.
fn tag_of(version: &str) -> &str {
    let version = version.rsplit(':').next().unwrap_or(version);
    version.split(['-', '+', '~']).next().unwrap_or(version)
}

fn make(plan: &Plan, name: &str, archive: &Path, work: &Path) -> Result<()> {
    let layer = work.join("layer.tar");
    write_layer(plan, files::create(&layer, files::PLAIN)?).at("write", &layer)?;
    let layer_digest = files::sha256_of_file(&layer)?;

    let config = to_json(&json!({
        "architecture": "amd64",
        "os": "linux",
        "config": plan.config,
        "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{layer_digest}")]},
    }));
    let manifest = to_json(&json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST_TYPE,
        "config": descriptor("application/vnd.oci.image.config.v1+json", &files::sha256(&config), config.len() as u64),
        "layers": [descriptor("application/vnd.oci.image.layer.v1.tar", &layer_digest, files::size(&layer)?)],
    }));
    let entries = [name, plan.name].map(|name| {
        let mut entry = descriptor(MANIFEST_TYPE, &files::sha256(&manifest), manifest.len() as u64);
        let tag = name.rsplit(':').next();
        entry["annotations"] =
            json!({"io.containerd.image.name": name, "org.opencontainers.image.ref.name": tag});
        entry
    });

    let write = |file: File| {
        let mut tar = tar::Builder::new(BufWriter::with_capacity(files::BUFFER_SIZE, file));
        append_bytes(&mut tar, "oci-layout", br#"{"imageLayoutVersion":"1.0.0"}"#)?;
        append_bytes(
            &mut tar,
            "index.json",
            &to_json(&json!({"schemaVersion": 2, "manifests": entries})),
        )?;
        for blob in [&manifest, &config] {
            append_bytes(&mut tar, &format!("blobs/sha256/{}", files::sha256(blob)), blob)?;
        }
        append_file(&mut tar, &format!("blobs/sha256/{layer_digest}"), &layer)?;
        tar.into_inner()?.flush()
    };
    write(files::create(archive, files::PLAIN)?).at("write", archive)
}

fn descriptor(media_type: &str, sha256: &str, size: u64) -> Value {
    json!({"mediaType": media_type, "digest": format!("sha256:{sha256}"), "size": size})
}

fn write_layer(plan: &Plan, file: File) -> io::Result<()> {
    let mut tar = tar::Builder::new(BufWriter::with_capacity(files::BUFFER_SIZE, file));
    for dir in ["bin", "etc", "lib64", "root", "usr"] {
        append_dir(&mut tar, dir, 0o755)?;
    }
    append_dir(&mut tar, "tmp", 0o1777)?;
    append_symlink(&mut tar, "usr/bin", "../bin")?;
    append_bytes(&mut tar, "etc/passwd", PASSWD.as_bytes())?;
    append_bytes(&mut tar, "etc/group", GROUP.as_bytes())?;
    if plan.binds_low_ports {
        append_port_capability(&mut tar)?;
    }
    for (name, path) in &plan.files {
        append_file(&mut tar, name, path)?;
    }
    for command in &plan.commands {
        append_symlink(&mut tar, &format!("bin/{command}"), &format!("/{}", plan.files[0].0))?;
    }
    tar.into_inner()?.flush()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::io::Read;

    use super::*;

    fn archive_of(program: &[u8]) -> Vec<u8> {
        let dir = tempfile::tempdir().unwrap();
        let (path, archive) = (dir.path().join("program"), dir.path().join("image.tar"));
        files::write(&path, program, files::EXECUTABLE).unwrap();
        let files = vec![("bin/busybox", path)];
        let plan = Plan {
            name: TOOLS_IMAGE,
            package: "",
            files,
            commands: vec!["sh".into()],
            config: json!({}),
            binds_low_ports: false,
        };
        make(&plan, "garboard.local/tools:1", &archive, dir.path()).unwrap();
        files::read(&archive).unwrap()
    }

    #[test]
    fn a_tag_is_the_programs_own_version() {
        assert_eq!(
            ["1:1.37.0-6+b3", "0.2.1+ds-2", "3.7.1"].map(tag_of),
            ["1.37.0", "0.2.1", "3.7.1"]
        );
    }

    #[test]
    fn an_archive_depends_on_its_program_alone() {
        assert_eq!(archive_of(b"one"), archive_of(b"one"));
        assert_ne!(archive_of(b"one"), archive_of(b"two"));
    }

    #[test]
    fn each_descriptor_leads_to_a_blob_of_its_digest_and_size() {
        let mut contents = BTreeMap::new();
        for entry in tar::Archive::new(&archive_of(b"one")[..]).entries().unwrap() {
            let (mut entry, mut bytes) = (entry.unwrap(), Vec::new());
            entry.read_to_end(&mut bytes).unwrap();
            contents.insert(entry.path().unwrap().display().to_string(), bytes);
        }
        let blob = |descriptor: &Value| {
            let digest = descriptor["digest"].as_str().unwrap().strip_prefix("sha256:").unwrap();
            let bytes = &contents[&format!("blobs/sha256/{digest}")];
            assert_eq!(files::sha256(bytes), digest);
            assert_eq!(descriptor["size"], bytes.len());
            bytes
        };
        let index: Value = serde_json::from_slice(&contents["index.json"]).unwrap();
        let manifest: Value = serde_json::from_slice(blob(&index["manifests"][0])).unwrap();
        let config: Value = serde_json::from_slice(blob(&manifest["config"])).unwrap();
        let layer = files::sha256(blob(&manifest["layers"][0]));
        assert_eq!(config["rootfs"]["diff_ids"][0], format!("sha256:{layer}"));
    }
}
