FROM golang:1.26-trixie AS build
# go.mod may ask for a newer patch release than a cached image has.
ENV CGO_ENABLED=0 GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# No published port or probe reaches loopback. The default itself is changed, as a variable would win over a user's settings file.
# Only the probes and /metrics are served there until http.token or http.public is set.
RUN sed -i 's/{addr: 127.0.0.1:8080,/{addr: ":8080",/' config/defaults.yaml && grep -q '":8080"' config/defaults.yaml
RUN go build -trimpath -ldflags=-s -o /headcount ./cmd/headcount

# purego links glibc dynamically even without cgo, so the binary does not start
# on scratch, distroless/static or Alpine.
FROM gcr.io/distroless/base-debian13:nonroot
COPY --from=build /headcount /usr/local/bin/headcount
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/headcount"]
CMD ["run"]
