package printable

import "testing"

func TestLine(t *testing.T) {
	if got, want := Line("a|b\n\t<\x1b[0m\u2028👩‍🔬"), `a|b  <\x1b[0m 👩‍🔬`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
