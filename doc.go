// Package contextbench benchmarks systems that change a language model's context: compression proxies, prompt
// compressors and memory layers. [Evaluate] puts the same examples to each of them, and data moves one way:
//
//	Dataset ─Example─▶ System ─Reply─▶ Evaluator ─Row─▶ Metric ─Result─▶ report
//
// The packages dataset, system, evaluator and metric hold the built-in parts, and package report renders a [Result].
// [SystemFunc], [ScoreFunc] and [MetricFunc] make a part of your own from a function. Package prompt builds and reads
// messages, and package runs loads and merges saved results.
package contextbench
