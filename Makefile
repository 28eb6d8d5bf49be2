PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
EXTRAS := LICENSE README.md CHANGELOG.md docs deploy examples testdata config/defaults.yaml $(wildcard internal/web/page/third_party/*/LICENSE)

.PHONY: dist $(PLATFORMS)

dist: $(PLATFORMS)
	cd dist && shasum -a 256 headcount-$(VERSION)-*.tar.gz > SHA256SUMS

$(PLATFORMS): name = headcount-$(VERSION)-$@
$(PLATFORMS):
	mkdir -p dist/$(name)
	CGO_ENABLED=0 GOOS=$(word 1,$(subst -, ,$@)) GOARCH=$(word 2,$(subst -, ,$@)) \
		go build -trimpath -buildvcs=auto -ldflags=-s -o dist/$(name)/headcount ./cmd/headcount
	tar -cf - $(EXTRAS) | tar -xf - -C dist/$(name)
	tar -C dist -czf dist/$(name).tar.gz $(name)
	rm -r dist/$(name)
