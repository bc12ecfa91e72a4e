package core

// A Caveat is a reason why a run cannot support a claim about a system.
type Caveat struct {
	Code string `json:"code"`
	// System is empty if the caveat holds for the whole run.
	System  string  `json:"system"`
	Blocks  []Claim `json:"blocks"`
	Message string  `json:"message"`
}

// A Claim is something that a run may show of a system.
type Claim string

// The claims.
const (
	ClaimCost    Claim = "cost"
	ClaimQuality Claim = "quality"
)
