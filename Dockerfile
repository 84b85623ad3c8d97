ARG GO_IMAGE=docker.io/library/golang:1.26
ARG TOFU_IMAGE=ghcr.io/opentofu/opentofu:1.12.6-minimal
ARG RUNTIME_IMAGE=docker.io/library/debian:trixie-slim

FROM --platform=$BUILDPLATFORM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -gcflags=all=-dwarf=false -ldflags='-s -w' -o /silken ./cmd/silken

FROM ${TOFU_IMAGE} AS tofu

FROM ${RUNTIME_IMAGE}
# ssh refuses to run for a user who has no passwd entry. libnss-unknown makes one up for any that the cluster assigns.
RUN if ! command -v git >/dev/null; then \
      apt-get update && \
      apt-get install --yes --no-install-recommends ca-certificates git git-lfs libnss-unknown openssh-client && \
      rm -rf /var/lib/apt/lists/*; \
    fi && \
    echo 'silken:x:65532:65532:Silken:/tmp:/usr/sbin/nologin' >>/etc/passwd && \
    echo 'silken:x:65532:' >>/etc/group
COPY --from=tofu /usr/local/bin/tofu /usr/local/bin/tofu
# A runner reads this in place of starting the engine to ask.
RUN cd /usr/local/bin && ./tofu version -json >"tofu.$(head -c 65536 tofu | sha256sum | cut -c 1-64).json"
COPY --from=build /silken /usr/local/bin/silken
USER 65532:65532
ENTRYPOINT ["silken"]
