//go:build !amd64 && !arm64

package dedupe

func prefetch(*bucket) {}
