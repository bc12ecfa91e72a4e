// Package system holds the built-in systems:
//
//   - [NewDirect] is a model behind an OpenAI-compatible endpoint, and [NewProxy] a proxy in front of one.
//   - [Meter.Proxy] and [Meter.Launch] are proxies whose calls to the model are measured.
//   - [NewReducer] is a simple way of shortening a context, as a yardstick.
//   - [StartCommand] is a program that rewrites or answers requests.
//
// A system that has a Close method holds connections or a process until that is called.
package system
