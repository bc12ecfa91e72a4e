// Package evaluator holds the built-in scorers. Each gives its scores only to the examples that it fits, whether they
// come from a benchmark or from a user's own records, and says what it took the answer to be.
//
// All but [Code] and [Judge] are ready to use as zero values. docs/scores.md gives each one's rules, and how well it
// agrees with the benchmark's own scorer.
package evaluator
