FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETOS TARGETARCH
ENV GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /idpath ./cmd/idpath

FROM gcr.io/distroless/static-debian12:nonroot
# The webhook's sidecar runs it by this path.
COPY --from=build /idpath /idpath
USER 65532:65532
ENTRYPOINT ["/idpath"]
