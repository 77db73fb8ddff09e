# shellcheck shell=bash disable=SC2154
# Builds the test programs of Debian's kubernetes source package, and the images that they ask for, into $suite.

source_package=http://deb.debian.org/debian/pool/main/k/kubernetes/kubernetes_1.20.5+really1.20.2.orig.tar.gz
source_digest=b83c0780efb182d928dc63d46488a847f161f04e40a94b96bf5247dd671ecdfc
sources=$suite/go/src/k8s.io/kubernetes

build_programs() (
    mkdir -p "$sources"
    curl -fsS -o "$suite/source.tar.gz" "$source_package"
    sha256sum --check <<< "$source_digest $suite/source.tar.gz"
    tar -xzf "$suite/source.tar.gz" -C "$sources" --strip-components 1
    cd "$sources" || exit
    export GOPATH=$suite/go GOCACHE=$suite/go/cache GO111MODULE=off CGO_ENABLED=0
    go-bindata -pkg generated -o test/e2e/generated/bindata.go test/{conformance/testdata,e2e/testing-manifests,fixtures}/...
    go-bindata -pkg generated -o staging/src/k8s.io/kubectl/pkg/generated/bindata.go translations/...
    go build -ldflags '-s -w' -o "$suite/" ./test/images/{agnhost,nonewprivs} ./vendor/github.com/onsi/ginkgo/ginkgo
    gcc -static -Os -o "$suite/pause" build/pause/linux/pause.c
    go test -c -vet off -ldflags '-s -w' -o "$suite/e2e.test" ./test/e2e
)

# Upstream's images cannot be had without the internet. These hold the same programs, as Debian builds them, in one layer.
make_root() {
    local root=$1 applet
    mmdebstrap --quiet --variant extract --include apache2-bin,bash,bind9-dnsutils,busybox,curl,iproute2,libc-bin,netcat-openbsd,nginx \
        --setup-hook "mkdir -p $root/usr/{bin,sbin,lib,lib64} && ln -s usr/bin usr/sbin usr/lib usr/lib64 $root/" bookworm "$root"
    rm -rf "${root:?}"/{dev/*,usr/share/{doc,locale,man},var/{cache,lib}/apt}
    ln -s nc.openbsd "$root/usr/bin/nc"
    for applet in $(chroot "$root" busybox --list); do
        [[ -e $root/usr/bin/$applet || -L $root/usr/bin/$applet || -e $root/usr/sbin/$applet ]] || ln -s busybox "$root/usr/bin/$applet"
    done
    install -d -m 1777 "$root"/{tmp,uploads,var/log/nginx,var/lib/nginx}
    printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/false > "$root/etc/passwd"
    printf '%s\n' root:x:0: nogroup:x:65534: > "$root/etc/group"
    cp "$suite"/{agnhost,pause} "$sources"/test/images/{agnhost/porter/localhost.{crt,key},nautilus/html/*} "$root/"
    ln -s agnhost "$root/agnhost-2"
    install -D -m 4755 "$suite/nonewprivs" "$root/usr/local/bin/nnp"
    install -D -m 644 /dev/stdin "$root/usr/local/apache2/htdocs/index.html" <<< 'It works!'
    cp "$repository"/tests/scenarios/conformance/{httpd,nginx}.conf "$root/etc/"
}

# manifest_of DIRECTORY LAYER NAME CONFIG: stores an image, and prints its entry in the index.
manifest_of() {
    local config manifest
    config=$(jq -n --argjson layer "$2" "{architecture: \"amd64\", os: \"linux\", rootfs: {type: \"layers\", diff_ids: [\$layer.digest]},
        config: ({Env: [\"PATH=/usr/local/bin:/usr/sbin:/usr/bin\"], Labels: {name: \"$3\"}} + $4)}" | add_blob "$1")
    manifest=$(jq -n --argjson layer "$2" --argjson config "$config" '{schemaVersion: 2, mediaType: "application/vnd.oci.image.manifest.v1+json",
        config: ($config + {mediaType: "application/vnd.oci.image.config.v1+json"}),
        layers: [$layer + {mediaType: "application/vnd.oci.image.layer.v1.tar"}]}' | add_blob "$1")
    jq --arg name "garboard.local/e2e/$3" \
        '. + {mediaType: "application/vnd.oci.image.manifest.v1+json", annotations: {"io.containerd.image.name": $name}}' <<< "$manifest"
}

build_images() {
    local layout=$work/layout layer name config
    mkdir -p "$layout/blobs/sha256"
    make_root "$work/root"
    layer=$(tar -c -C "$work/root" . | add_blob "$layout")
    while read -r name config; do manifest_of "$layout" "$layer" "$name" "$config"; done << END | jq -s '{schemaVersion: 2, manifests: .}' > "$layout/index.json"
agnhost:2.21 {Entrypoint: ["/agnhost"], Cmd: ["pause"]}
nautilus:1.0 {Entrypoint: ["/agnhost"], Cmd: ["test-webserver"]}
busybox:1.29 {Cmd: ["sh"]}
jessie-dnsutils:1.0 {Cmd: ["sh"]}
nonewprivs:1.0 {Cmd: ["nnp"]}
pause:3.2 {Entrypoint: ["/pause"]}
httpd:2.4.38-alpine {Cmd: ["apache2", "-X", "-f", "/etc/httpd.conf"]}
httpd:2.4.39-alpine {Cmd: ["apache2", "-X", "-f", "/etc/httpd.conf"]}
nginx:1.14-alpine {Cmd: ["nginx", "-c", "/etc/nginx.conf"]}
nginx:1.15-alpine {Cmd: ["nginx", "-c", "/etc/nginx.conf"]}
END
    echo '{"imageLayoutVersion": "1.0.0"}' > "$layout/oci-layout"
    tar -cf "$suite/images.tar" -C "$layout" oci-layout index.json blobs
}

[[ -x $suite/e2e.test ]] || build_programs
[[ -f $suite/images.tar ]] || build_images
