// Package system holds the built-in systems:
//
//   - [NewDirect] is a model behind an endpoint in any of the three protocols, and [NewProxy] a proxy in front of one.
//   - [Meter.Proxy] and [Meter.Launch] are proxies whose calls to the model are measured.
//   - [NewReducer] is a plain way of shortening a context, which a compressor has to beat.
//   - [StartCommand] is a program that rewrites or answers requests, and [Rewriter] a function that rewrites them.
//   - [NewMemory] is a memory layer.
//   - [StartOffline] serves the offline model, which needs no key.
//
// A system that has a Close method holds connections or a process until that is called.
package system
