#!/usr/bin/env bash
# Makes stand-ins for the two base images of Dockerfile.base, so that it can be
# built with no image registry: Debian from debootstrap, with this machine's Go
# in one and Node 22 in the other. They are kept in $TEST_CACHE/images.
. "$(dirname "$0")/lib.sh"

images=$TEST_CACHE/images
recipe=$(cat scripts/base-images.sh "$TEST_CACHE/node/.packages" <(go version) | cksum)
[ "$(cat "$images/recipe" 2>/dev/null)" != "$recipe" ] || exit 0

echo "Making the stand-in base images in $images"
rm -rf "$images"
mkdir -p "$images"
work=$(mktemp -d "$TEST_CACHE/work.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT

debootstrap --variant=minbase bookworm "$work/debian" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >"$work/log" 2>&1 ||
	die "debootstrap failed: $(tail -n 20 "$work/log")"
rm -rf "$work"/debian/var/cache/apt/archives/*.deb "$work"/debian/var/lib/apt/lists/* "$work"/debian/usr/share/{doc,locale,man}/*
echo force-unsafe-io >"$work/debian/etc/dpkg/dpkg.cfg.d/unsafe-io"
# The build downloads modules and packages, so it must trust what this machine trusts.
cp /etc/ssl/certs/ca-certificates.crt "$work/debian/etc/host-certificates.crt"

buildah() { command buildah --root "$images/store" --runroot "$work/run" --storage-driver vfs "$@"; }

# make_image NAME DIRECTORY DESTINATION: Debian, and a toolchain that is on PATH.
make_image() {
	local container root
	container=$(buildah from scratch)
	root=$(buildah mount "$container")
	cp -a "$work/debian/." "$root"
	cp -a "$2/." "$root$3"
	# OPENSSL_CONF: conda's Node would look for that file where it was installed.
	buildah config --env OPENSSL_CONF=/dev/null --env "PATH=$3/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" \
		--env GOPATH=/go --env SSL_CERT_FILE=/etc/host-certificates.crt --env NODE_EXTRA_CA_CERTS=/etc/host-certificates.crt "$container"
	buildah commit --quiet --rm "$container" "$1" >/dev/null
}

make_image standin-go "$(go env GOROOT)" /usr/local/go
make_image standin-node "$TEST_CACHE/node" /opt/node
echo "$recipe" >"$images/recipe"
