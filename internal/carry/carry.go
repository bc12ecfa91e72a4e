// Package carry takes values from the engine to our own systems in a request's context, where no other system can read
// them. Each value is found by its type.
package carry

import (
	"context"
	"sync/atomic"
)

// Requests counts the requests that users' own systems are working on in this process. While there is one, a context that
// carries nothing may have been lost by that system.
var Requests atomic.Int64

type key[T any] struct{}

// With returns a context that carries value.
func With[T any](ctx context.Context, value T) context.Context {
	return context.WithValue(ctx, key[T]{}, value)
}

// From returns the value of type T that ctx carries, or the zero value.
func From[T any](ctx context.Context) T {
	value, _ := ctx.Value(key[T]{}).(T)
	return value
}
