// Package dataset opens benchmarks, generated sets, local files and logs as streams of examples.
//
// [Open] takes what the command line's --dataset takes, and [Catalog] lists the built-in names. No dataset is held in
// memory: a sample waits in a temporary file, which the dataset's Close deletes.
package dataset
