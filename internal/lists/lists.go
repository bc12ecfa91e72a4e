// Package lists treats short slices as sets that keep their order.
package lists

import "slices"

// Union appends to list the items that it lacks.
func Union[T comparable](list, items []T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Subset reports whether whole has every item of part.
func Subset[T comparable](part, whole []T) bool {
	return !slices.ContainsFunc(part, func(item T) bool { return !slices.Contains(whole, item) })
}
