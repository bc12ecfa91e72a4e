package bridge

import (
	"context"
	"fmt"

	"contextbench/core"
	"contextbench/prompt"
)

// An ownEpisode is an episode that lives in Python, which identifies it by a number.
type ownEpisode struct {
	*link
	number int
}

func (o *objects) startEpisode(ctx context.Context, example core.Example) (core.Episode, error) {
	record := o.record(example.Dataset, example.ID)
	arguments := map[string]any{"record": record}
	if record == nil {
		arguments["example"] = example
	}
	episode := ownEpisode{link: o.link}
	return &episode, o.call(ctx, "start", 0, arguments, &episode.number)
}

func (e *ownEpisode) Next(ctx context.Context, reply core.Reply) (next []core.Message, _ error) {
	arguments := map[string]any{"reply": prompt.NewReply(reply.Text, reply.ToolCalls...)}
	if err := e.call(ctx, "next", e.number, arguments, &next); err != nil {
		return nil, err
	}
	for _, m := range next {
		if m.Role != "tool" && m.Role != "user" {
			return nil, fmt.Errorf(`an episode's next must return messages with the role "tool" or "user", not %q`, m.Role)
		}
	}
	return next, nil
}

func (e *ownEpisode) Close() error {
	return e.call(context.Background(), "close", e.number, map[string]any{}, new(any))
}
