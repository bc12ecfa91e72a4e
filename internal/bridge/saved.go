package bridge

import (
	"encoding/json"
	"strconv"

	"contextbench/core"
)

// saved is a result whose summary keeps infinity apart from unknown, as the saved format does not.
type saved struct {
	core.Result
	Summary summary `json:"summary"`
}

func save(r *core.Result) *saved {
	s := &saved{*r, summary{}}
	for system, figures := range r.Summary {
		s.Summary[system] = map[string]figure{}
		for name, value := range figures {
			s.Summary[system][name] = figure(value)
		}
	}
	return s
}

func (s *saved) result() *core.Result {
	s.Result.Summary = s.Summary.figures()
	return &s.Result
}

type summary map[string]map[string]figure

func (s summary) figures() map[string]core.Figures {
	all := map[string]core.Figures{}
	for system, figures := range s {
		all[system] = toFigures(figures)
	}
	return all
}

func toFigures(figures map[string]figure) core.Figures {
	converted := core.Figures{}
	for name, value := range figures {
		converted[name] = float64(value)
	}
	return converted
}

// A figure travels as a string, in which both languages can spell infinity and NaN.
type figure float64

func (f figure) MarshalJSON() ([]byte, error) {
	return json.Marshal(strconv.FormatFloat(float64(f), 'g', -1, 64))
}

func (f *figure) UnmarshalText(text []byte) error {
	value, err := strconv.ParseFloat(string(text), 64)
	*f = figure(value)
	return err
}
