name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions: {}

jobs:
  test:
    uses: ./.github/workflows/test.yaml
    permissions:
      contents: read

  release:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write # The draft release.
      packages: write # The image.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          go-version-file: go.mod
          # Nothing that another run left behind goes into a release.
          cache: false
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        with:
          init-shell: none
      - name: Name the image
        run: echo "IMG=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}" >>"$GITHUB_ENV"
      - name: Install the pinned tools
        run: sudo env "PATH=$PATH" hack/bed/tools
      - name: Build
        run: make package VERSION="$GITHUB_REF_NAME"
      - name: Build and push the image
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          # Go cross-compiles, and only the installing of packages is emulated.
          sudo apt-get update && sudo apt-get install --yes qemu-user-static
          docker buildx create --use
          make image CONTAINER_TOOL='docker buildx' IMAGE_FLAGS='--platform=linux/amd64,linux/arm64 --push'
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
