package e2e

// What today's program does otherwise than a release, on purpose. Each entry has its upgrade step in CHANGELOG.md.

// changedNames maps a line of a fixture's names.txt to the one that has taken its place.
var changedNames = map[string]string{}

// changedAnswers maps an inquiry to what turns a release's answer into today's.
var changedAnswers = map[string]func(released []string) []string{}
