# shellcheck shell=bash disable=SC2154
# Builds images in a store of the bed's own, with no network. Source env.sh first.

# The mount namespace takes the store's mounts with it, even if the build is killed.
buildah() {
	unshare --mount --net buildah --root "$cache/images" --runroot "$cache/images-run" --storage-driver overlay "$@"
}

# With a fixed timestamp, an image's id depends only on its content.
build() { quietly buildah build --isolation chroot --pull-never --timestamp 0 "$@"; }

# build_silken DIRECTORY ENGINE_BASE IMAGE
build_silken() {
	build --layers --tag "$3" \
		--build-arg GO_IMAGE=localhost/bed-go \
		--build-arg RUNTIME_IMAGE=localhost/bed-runtime \
		--build-arg TOFU_IMAGE="$2" \
		--volume "$(go env GOROOT):/go/root:ro" \
		--volume "$(go env GOMODCACHE):/go/mod" \
		--volume "$(go env GOCACHE):/go/cache" \
		"$1"
}

content_tag() { buildah inspect --type image --format '{{.FromImageID}}' "$1" | cut -c1-12; }

# load IMAGE copies an image to the node, under its content tag as well as its own.
load() {
	local tagged archive=$state/image-$BASHPID.tar
	tagged=${1%:*}:$(content_tag "$1")
	if [[ -z $(node_ctr images list --quiet "name==$tagged") ]]; then
		quietly buildah push "$1" "docker-archive:$archive:$tagged"
		quietly node_ctr images import "$archive"
		rm "$archive"
	fi
	quietly node_ctr images tag --force "$tagged" "$1"
}
