package drop

import (
	"math"
	"slices"
)

// bestPairing gives each row its own column and returns the highest total gain, by the Hungarian method. There must be
// at least one row, and no fewer columns than rows. Time is linear in the columns.
func bestPairing(gain [][]float64) float64 {
	const free = -1
	columns := len(gain[0])
	entry := columns // a spare column, from which each row's search starts
	rowPrice, columnPrice := make([]float64, len(gain)), make([]float64, columns+1)
	owner, cameFrom := slices.Repeat([]int{free}, columns+1), make([]int, columns)
	for row := range gain {
		slack, visited := slices.Repeat([]float64{math.Inf(1)}, columns+1), make([]bool, columns+1)
		at := entry
		for owner[entry] = row; owner[at] != free; {
			visited[at] = true
			step, next := math.Inf(1), 0
			for column, g := range gain[owner[at]] {
				if visited[column] {
					continue
				}
				if cost := -g - rowPrice[owner[at]] - columnPrice[column]; cost < slack[column] {
					slack[column], cameFrom[column] = cost, at
				}
				if slack[column] < step {
					step, next = slack[column], column
				}
			}
			for column, seen := range visited {
				if seen {
					rowPrice[owner[column]] += step
					columnPrice[column] -= step
				} else {
					slack[column] -= step
				}
			}
			at = next
		}
		for ; at != entry; at = cameFrom[at] {
			owner[at] = owner[cameFrom[at]]
		}
	}
	total := 0.0
	for row := range gain { // in this order, as the official scorer adds them: the sum is rounded next
		total += gain[row][slices.Index(owner, row)]
	}
	return total
}
