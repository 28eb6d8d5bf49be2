//go:build amd64 || arm64

package dedupe

// prefetch starts to bring a bucket into the CPU's cache. Go has no way to say that, and a plain load would wait for it.
//
//go:noescape
func prefetch(b *bucket)
