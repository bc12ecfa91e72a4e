// Package core holds the data types and interfaces that all other packages share. Package contextbench has an alias for
// each name that a program needs, so most programs do not import core.
package core
