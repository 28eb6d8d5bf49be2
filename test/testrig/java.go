package testrig

import (
	"fmt"
	"os/exec"
	"slices"
)

// These favour a quick start and a small footprint over peak speed.
var jvmFlags = []string{"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true"}

// Java starts a JVM.
func Java(args ...string) (*Process, error) {
	java, err := exec.LookPath("java")
	if err != nil {
		return nil, fmt.Errorf("%w; install a JDK of version 17 or later", err)
	}
	return Start(nil, java, slices.Concat(jvmFlags, args)...)
}
