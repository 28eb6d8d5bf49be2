// Package examples has the settings that the commands init and dev start from.
package examples

import "embed"

// Formats has formats/NAME.yaml for each format of events that init knows.
//
//go:embed formats/*.yaml
var Formats embed.FS

// WebAnalytics counts all that the sample traffic makes up.
//
//go:embed web-analytics.yaml
var WebAnalytics []byte
