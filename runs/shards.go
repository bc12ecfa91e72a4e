package runs

import (
	"fmt"
	"slices"
	"strings"

	"contextbench/core"
)

// checkShards refuses a system whose shards of one sample are not all there exactly once.
func checkShards(parts []part) error {
	for _, p := range parts {
		if p.Config.Shard == nil {
			continue
		}
		for _, system := range p.Config.Systems {
			if err := checkSet(p, system.Name, parts); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkSet looks for the other shards that belong with p's for one system.
func checkSet(p part, system string, parts []part) error {
	count, runOf, hint := p.Config.Shard.Count, map[int]int{}, ""
	for _, other := range parts {
		shard := other.Config.Shard
		switch {
		case shard == nil || !slices.ContainsFunc(other.Config.Systems, func(s core.Profile) bool { return s.Name == system }):
		case other.sample != p.sample:
			hint = fmt.Sprintf("; run %d is a shard of other data: %s against %s in run %d (were -n and --seed the same?)",
				other.number, describe(other.Config.Datasets), describe(p.Config.Datasets), p.number)
		case shard.Count != count:
			return core.BadInput("cannot merge: run %d is one of %d shards, and run %d one of %d",
				p.number, count, other.number, shard.Count)
		case runOf[shard.Index] != 0:
			return core.BadInput("cannot merge: shard %d/%d is repeated, in runs %d and %d",
				shard.Index, count, runOf[shard.Index], other.number)
		default:
			runOf[shard.Index] = other.number
		}
	}
	for index := range count {
		if runOf[index] == 0 {
			return core.BadInput("cannot merge: shard %d/%d of %q is missing (%d of %d were given)%s",
				index, count, system, len(runOf), count, hint)
		}
	}
	return nil
}

func describe(datasets []core.DatasetInfo) string {
	var texts []string
	for _, d := range datasets {
		texts = append(texts, fmt.Sprintf("%s (%d examples, digest %.8s)", d.Name, d.Examples, d.Digest))
	}
	return strings.Join(texts, ", ")
}
