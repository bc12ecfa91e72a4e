package prices

// List returns a new Table of the makers' list prices, as LiteLLM's price file recorded them.
func List() *Table {
	sonnet := claude(0, 3, 15)
	opus := []tier{claude(0, 5, 25)}
	return &Table{layers: []layer{
		{"list prices of 2026-03-22", map[string][]tier{
			"claude-haiku-4-5":  {claude(0, 1, 5)},
			"claude-sonnet-4-5": {sonnet, claude(200_000, 6, 22.5)},
			"claude-opus-4-5":   opus,
			"claude-opus-4-6":   opus,
			"gpt-3.5-turbo":     {plain(0, 0.5, 1.5, 0.5)},
			"gpt-4":             {plain(0, 30, 60, 30)},
			"gpt-4o":            {plain(0, 2.5, 10, 1.25)},
			"gpt-4o-mini":       {plain(0, 0.15, 0.6, 0.075)},
			"gpt-4.1":           {plain(0, 2, 8, 0.5)},
			"gpt-4.1-mini":      {plain(0, 0.4, 1.6, 0.1)},
			"gpt-5":             {plain(0, 1.25, 10, 0.125)},
			"gpt-5-mini":        {plain(0, 0.25, 2, 0.025)},
			"gpt-5.2":           {plain(0, 1.75, 14, 0.175)},
			"gpt-5.4":           {plain(0, 2.5, 15, 0.25), plain(272_000, 5, 22.5, 0.5)},
			"o4-mini":           {plain(0, 1.1, 4.4, 0.275)},
			"gemini-2.5-pro":    {plain(0, 1.25, 10, 0.125), plain(200_000, 2.5, 15, 0.25)},
			"gemini-2.5-flash":  {plain(0, 0.3, 2.5, 0.03)},
			"deepseek-chat":     {plain(0, 0.28, 0.42, 0.028)},
		}},
		// These are from a later copy of the file, which has no date. It drops Sonnet 4.6's long-prompt tier.
		{"list prices from after 2026-03-22", map[string][]tier{
			"claude-sonnet-4-6": {sonnet},
			"claude-sonnet-5":   {claude(0, 2, 10)},
			"claude-opus-4-8":   opus,
		}},
	}}
}

// plain is a tier in which writing to the cache costs nothing extra.
func plain(above int, input, output, cacheRead float64) tier {
	return tier{above: above, input: input, output: output, cacheRead: cacheRead}
}

// claude is a tier with Anthropic's cache prices, which are fixed multiples of the input price.
func claude(above int, input, output float64) tier {
	return tier{above, input, output, input / 10, input * 1.25, input * 2}
}

// twins pairs each alias with the snapshot that it points to, in both directions.
var twins = func() map[string]string {
	twins := map[string]string{}
	for alias, date := range map[string]string{
		"claude-haiku-4-5": "20251001", "claude-sonnet-4-5": "20250929", "claude-opus-4-5": "20251101",
		"gpt-3.5-turbo": "0125", "gpt-4": "0613", "gpt-4o": "2024-08-06", "gpt-4o-mini": "2024-07-18",
		"gpt-4.1": "2025-04-14", "gpt-4.1-mini": "2025-04-14", "o4-mini": "2025-04-16",
		"gpt-5": "2025-08-07", "gpt-5-mini": "2025-08-07", "gpt-5.2": "2025-12-11", "gpt-5.4": "2026-03-05",
	} {
		twins[alias], twins[alias+"-"+date] = alias+"-"+date, alias
	}
	return twins
}()
