ARG BUILDER_IMAGE=docker.io/library/golang:1.26
ARG BASE_IMAGE=gcr.io/distroless/static:nonroot

# The compiler runs natively and cross-compiles, so a multi-platform build needs no emulation.
FROM --platform=$BUILDPLATFORM $BUILDER_IMAGE AS builder
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY api/ api/
COPY cmd/ cmd/
COPY config/ config/
COPY internal/ internal/
ARG TARGETOS
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -o /manager \
    -ldflags "-s -w -X github.com/kueuestack/kueuestack/internal/version.version=${VERSION:+v$VERSION}" \
    ./cmd/manager

FROM $BASE_IMAGE
LABEL org.opencontainers.image.title="KueueStack" \
      org.opencontainers.image.source="https://github.com/kueuestack/kueuestack" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=builder /manager /manager
COPY LICENSE /licenses/LICENSE
USER 65532:65532
ENTRYPOINT ["/manager"]
