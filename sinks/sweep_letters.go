package sinks

import "github.com/headcount/headcount/internal/base/erasure"

// IsErased reports whether the letter has an id that was erased after its record was sent.
func (d DeadLetter) IsErased(erased *erasure.Set) bool { return d.Mentions(erased) }
