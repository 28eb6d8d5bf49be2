FROM golang:1.26-trixie AS build
# go.mod may ask for a newer patch release than a cached image has.
ENV CGO_ENABLED=0 GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -ldflags=-s -o /headcount ./cmd/headcount

# purego links glibc dynamically even without cgo, so the binary does not start
# on scratch, distroless/static or Alpine.
FROM gcr.io/distroless/base-debian13:nonroot
COPY --from=build /headcount /usr/local/bin/headcount
USER 65532:65532
# The default is loopback, which no published port or probe reaches. Set this empty to let a settings file decide.
ENV HEADCOUNT_HTTP_ADDR=:8080
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/headcount"]
CMD ["run"]
