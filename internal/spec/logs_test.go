package spec

import (
	"testing"
	"time"
)

func TestSince(t *testing.T) {
	for text, want := range map[string]time.Time{
		"2026-03-01":           time.Date(2026, 3, 1, 0, 0, 0, 0, time.Local),
		"2026-03-01 09:30":     time.Date(2026, 3, 1, 9, 30, 0, 0, time.Local),
		"2026-03-01T09:30:00Z": time.Date(2026, 3, 1, 9, 30, 0, 0, time.UTC),
		"30d":                  time.Now().Add(-30 * 24 * time.Hour),
		"1.5H":                 time.Now().Add(-90 * time.Minute),
		"30":                   {},
		"3m":                   {}, // minutes, or months
		"-2d":                  {},
		"01/03/2026":           {},
	} {
		if got, err := since(text); got.Sub(want).Abs() > time.Minute || (err != nil) != want.IsZero() {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}
