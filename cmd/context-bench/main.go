// Context-bench benchmarks systems that change a language model's context. Run it with --help.
package main

import (
	"os"

	"contextbench/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) }
