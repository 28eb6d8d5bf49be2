package metric

// Estimator says how an hll metric's sketches are kept, and so how they are read. See the package hll.
// In the settings it may be empty. A new definition then gets Likelihood, and the settings match a stored one of either.
type Estimator string

// The estimators.
const (
	Likelihood Estimator = "likelihood"
	Redis      Estimator = "redis" // exactly PFCOUNT
)
