package prices

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// errNoZone is for a machine that does not know a time zone. It costs one model its price, and not the whole file.
var errNoZone = errors.New("unknown time zone")

// model reads an entry with its prices by date and hour. It returns nil if the entry has no prices per token.
func (e entry) model() (*model, error) {
	offPeak := asEntry(e["off_peak_pricing"])
	windows, err := offPeak.windows()
	if errors.Is(err, errNoZone) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("off_peak_pricing: %w", err)
	}
	changes, err := e.schedule()
	if err != nil {
		return nil, fmt.Errorf("scheduled_pricing: %w", err)
	}
	minCache, _ := e["prompt_cache_min_tokens"].(float64)
	m := &model{offPeak: windows, minCache: int(minCache)}
	for _, change := range changes {
		if change.fields != nil {
			e = e.with(change.fields)
		}
		p := period{from: change.from}
		if p.peak, err = e.tariff(); p.peak == nil {
			return nil, err
		}
		if windows != nil {
			if p.offPeak, err = e.with(offPeak).tariff(); err != nil {
				return nil, fmt.Errorf("off_peak_pricing: %w", err)
			}
		}
		m.periods = append(m.periods, p)
	}
	return m, nil
}

type change struct {
	from   time.Time
	fields entry
}

// schedule returns the changes of price in order, after an empty one that stands for the start.
func (e entry) schedule() ([]change, error) {
	changes := []change{{}}
	for _, item := range asList(e["scheduled_pricing"]) {
		text, _ := asEntry(item)["effective_at"].(string)
		from, err := time.Parse(time.RFC3339, text)
		if err != nil {
			return nil, fmt.Errorf("effective_at must be like 2027-02-01T08:00:00Z, not %q", text)
		}
		changes = append(changes, change{from, asEntry(item)})
	}
	slices.SortStableFunc(changes, func(a, b change) int { return a.from.Compare(b.from) })
	return changes, nil
}

// windows reads the hours of off_peak_pricing, which stand in it or in its list of windows.
func (e entry) windows() ([]window, error) {
	if e == nil {
		return nil, nil
	}
	name, _ := e["weekday_timezone"].(string)
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, errNoZone
	}
	var windows []window
	for _, item := range slices.Concat([]any{map[string]any(e)}, asList(e["windows"])) {
		var weekdays []time.Weekday
		for _, day := range asList(asEntry(item)["weekdays"]) {
			number, _ := day.(float64)
			if number < 1 || number > 7 {
				return nil, fmt.Errorf("weekdays must be from 1, Monday, to 7, not %#v", day)
			}
			weekdays = append(weekdays, time.Weekday(number)%7)
		}
		for _, hours := range asList(asEntry(item)["hours_utc"]) {
			from, to, _ := strings.Cut(fmt.Sprint(hours), "-")
			start, startErr := sinceMidnight(from)
			end, endErr := sinceMidnight(to)
			if cmp.Or(startErr, endErr) != nil {
				return nil, fmt.Errorf(`hours_utc must be like "16:30-00:30", not %#v`, hours)
			}
			windows = append(windows, window{start, end, weekdays, zone})
		}
	}
	return windows, nil
}

func sinceMidnight(clock string) (time.Duration, error) {
	t, err := time.Parse("15:04", clock)
	return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute, err
}

// asList reads a field that holds nothing, one value or a list of them.
func asList(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}
