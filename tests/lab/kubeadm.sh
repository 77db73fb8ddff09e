# shellcheck shell=bash disable=SC2154
# Makes a guest into a host for the real kubeadm, out of the release's programs. Source guests.sh first.

# use_release FOLDER: the release that the functions below take their files from.
use_release() {
    programs=$1/programs
    version=$("$programs/bin/kube-scheduler" --version | cut -d' ' -f2)
    etcd_version=$("$programs/bin/etcd" --version | sed -n 's/^etcd Version: //p')
    files=$work/files-$version
}
use_release "$release"

# image NAME:TAG PATH...: a Docker archive of those paths of the programs tree.
image() {
    local draft=$work/image-${1%:*}
    mkdir -p "$draft/root/lib64"
    (cd "$programs" && cp -a --parents "${@:2}" "$draft/root")
    cp -L "$programs/lib/ld.so" "$draft/root/lib64/ld-linux-x86-64.so.2"
    tar -cf "$draft/layer.tar" -C "$draft/root" .
    jq -n --arg layer "sha256:$(sha256sum "$draft/layer.tar" | cut -c-64)" \
        '{architecture: "amd64", os: "linux", config: {Env: ["PATH=/bin:/libexec", "LD_LIBRARY_PATH=/lib"]},
          rootfs: {type: "layers", diff_ids: [$layer]}}' > "$draft/config.json"
    jq -n --arg name "registry.example.test/$1" \
        '[{Config: "config.json", RepoTags: [$name], Layers: ["layer.tar"]}]' > "$draft/manifest.json"
    tar -cf "$files/images/${1%:*}.tar" -C "$draft" manifest.json config.json layer.tar
}

make_kubeadm_files() {
    local package program
    mkdir -p "$files"/{images,opt/garboard/bin}
    for package in "$release"/../downloads/*kubernetes-*-"${version#v}"-*.conda; do
        unzip -p "$package" 'pkg-*' | zstd -dc | tar -x -C "$files/opt/garboard" bin/kubeadm 2> /dev/null || true
    done
    [[ -x $files/opt/garboard/bin/kubeadm ]] || fail "kubeadm is not among the release's downloads"
    for program in kube-apiserver kube-controller-manager kube-scheduler; do
        image "$program:$version" "bin/$program"
    done
    image "etcd:$etcd_version" libexec/etcd lib/libc.so.6
    cp "$programs"/images/{pause,tools}.tar "$files/images"
    (cd "$programs" && cp -a --parents lib libexec cni bin/{containerd*,ctr,runc,kubelet,ip*,nft} "$files/opt/garboard")
    rm "$files"/opt/garboard/libexec/{etcd*,haproxy}
    cp -a "$repository/tests/lab/host/." "$files"
}

# send_kubeadm_files GUEST
send_kubeadm_files() { tar -cf - -C "$files" etc images opt | on "$1" 'tar -xf - -C /'; }

# import_images GUEST: all that it has been sent.
import_images() {
    on "$1" sh -e << 'END'
systemctl start containerd
for image in /images/*.tar; do /opt/garboard/bin/ctr -n k8s.io images import $image & done
wait
END
}

# import_kubeadm_images GUEST
import_kubeadm_images() {
    import_images "$1"
    on "$1" /opt/garboard/bin/ctr -n k8s.io images tag garboard.local/pause:latest registry.example.test/pause:3.10.1
}
