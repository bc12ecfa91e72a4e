package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"contextbench/core"
	"contextbench/prompt"
)

// parsed defines a flag whose text goes through parse into target. A flag that is not given leaves target alone.
func parsed[T any](flags *pflag.FlagSet, target *T, name, usage string, parse func(string) (T, error)) {
	flags.Func(name, usage, func(text string) (err error) {
		*target, err = parse(strings.TrimSpace(text))
		return err
	})
}

// repeated defines a flag that may be given several times.
func repeated(flags *pflag.FlagSet, name, usage string, add func(string) error) {
	flags.Var(adder(add), name, usage+"; repeatable")
}

type adder func(string) error

func (a adder) Set(text string) error { return a(text) }
func (adder) String() string          { return "" }
func (adder) Type() string            { return listType }

// listType is the type of every repeatable flag, such as one of [pflag.FlagSet.StringArrayVar].
const listType = "stringArray"

// optional makes a parser for a value where 0 differs from unset.
func optional[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(text string) (*T, error) {
		value, err := parse(text)
		return &value, err
	}
}

func number(text string) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, errors.New("want a number, such as 0.5")
	}
	return x, nil
}

func positive(text string) (float64, error) {
	x, err := number(text)
	if err != nil || x <= 0 {
		return 0, errors.New("want a number above 0")
	}
	return x, nil
}

func atLeast(least int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least {
			return 0, fmt.Errorf("want a whole number of at least %d", least)
		}
		return n, nil
	}
}

func seed(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, errors.New("want a whole number")
	}
	return n, nil
}

// maxWorkers is far above what one machine can time well, and keeps a slip of the finger from using up its sockets.
const maxWorkers = 10_000

func workers(text string) (int, error) {
	if strings.EqualFold(text, "auto") {
		return core.AutoWorkers, nil
	}
	n, err := atLeast(1)(text)
	if err != nil || n > maxWorkers {
		return 0, fmt.Errorf("want auto or a whole number from 1 to %d", maxWorkers)
	}
	return n, nil
}

// duration reads a bare number as seconds.
func duration(text string) (time.Duration, error) {
	if _, err := number(text); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, errors.New("want a time such as 90s or 5m")
	}
	return d, nil
}

func shard(text string) (*core.Shard, error) {
	k, n, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(k)
	count, countErr := strconv.Atoi(n)
	if indexErr != nil || countErr != nil || index < 0 || index >= count {
		return nil, errors.New("want K/N with K from 0 to N-1, such as 0/4")
	}
	return &core.Shard{Index: index, Count: count}, nil
}

func object(text string) (members map[string]json.RawMessage, err error) {
	if text != "" && json.Unmarshal([]byte(text), &members) != nil {
		return nil, errors.New(`want a JSON object, such as {"top_p": 0.9}`)
	}
	return members, nil
}

func protocol(text string) (prompt.API, error) {
	api := prompt.API(strings.ToLower(text))
	if api != prompt.Chat && api != prompt.Messages && api != prompt.Responses {
		return "", errors.New("want chat, messages or responses")
	}
	return api, nil
}
