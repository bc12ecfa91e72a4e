package core

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// fill gives every field under v a value. A text is "secret", unless its field is one of those that may be shared.
func fill(v reflect.Value, field string) {
	shared := []string{
		"Config.Version", "Settings.ContextAs", "Analysis.ScoreField", "Analysis.Baseline", "Analysis.ParetoCost",
		"Profile.Name", "Profile.Kind", "Profile.Model", "Profile.API", "Profile.Series", "DatasetInfo.Digest", "ExampleInfo.Digest",
		"Result.Summary", "Result.Timing", "Result.Spend", "Row.System", "Row.Scores", "Row.ScoreField", "Row.Forfeited",
		"Row.TokenSource", "Row.Outcome", "Row.Findings", "Row.FoundAt", "Task.Outcome", "Metadata.SwappedModel",
		"Charge.Model", "Charge.Served", "Charge.Tier", "Charge.Region", "Miss.Cause", "Origin.Agent", "Expense.System", "Expense.Purpose",
		"Spend.ByTokenType", "Spend.ByModel", "Spend.CacheMisses", "Spend.MissCounts", "Caveat.Code", "Caveat.System", "Caveat.Blocks",
		"Caveat.Message", "Recommendation.System", "Recommendation.Reason", "Recommendation.Try", "Comparison.System",
		"Comparison.Baseline", "Comparison.Verdict", "Comparison.Method", "Against.Unpaired", "Change.Doubt",
	}
	switch v.Kind() {
	case reflect.String:
		switch {
		case slices.Contains(shared, field):
			v.SetString("shared")
		case field == "Figures":
			v.SetString("dataset:secret")
		case strings.HasSuffix(field, "Content"):
			v.SetString(ContentToolResult + "secret")
		default:
			v.SetString("secret")
		}
	case reflect.Int, reflect.Int64:
		v.SetInt(1)
	case reflect.Float64:
		v.SetFloat(1)
	case reflect.Bool:
		v.SetBool(field != "Config.NoText")
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), field)
	case reflect.Slice:
		if v.Type().Elem().Kind() != reflect.Uint8 && field != "ExampleInfo.Transcripts" {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0), field)
		}
	case reflect.Map:
		if v.Type() == reflect.TypeFor[Figures]() {
			field = "Figures"
		}
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, field)
		fill(value, field)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(time.Unix(1, 0)))
			return
		}
		for i := range v.NumField() {
			if f := v.Type().Field(i); f.IsExported() {
				fill(v.Field(i), v.Type().Name()+"."+f.Name)
			}
		}
	}
}

// figures lists the places of all that is not text in a value decoded from JSON.
func figures(value any, place string) (places []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if strings.Contains(key, "secret") || hashPattern.MatchString(key) {
				key = "*"
			}
			places = append(places, figures(member, place+"."+key)...)
		}
	case []any:
		for _, item := range value {
			places = append(places, figures(item, place)...)
		}
	case float64, bool:
		return []string{place}
	}
	return places
}

func encoded(t *testing.T, r *Result) (text string, value any) {
	t.Helper()
	data, err := json.Marshal(r)
	if err != nil || json.Unmarshal(data, &value) != nil {
		t.Fatal(err)
	}
	return string(data), value
}

// A new field fails this test until WithoutText copies it, or it is listed here as left out.
func TestWithoutTextKeepsEveryFigureAndNoText(t *testing.T) {
	var r Result
	fill(reflect.ValueOf(&r).Elem(), "")
	before, whole := encoded(t, &r)
	text, bare := encoded(t, r.WithoutText())
	if i := strings.Index(text, "secret"); i >= 0 {
		t.Errorf("text is left: %s", text[max(i-80, 0):i+6])
	}
	left := []string{".config.datasets.sensitive", ".examples.gated", ".examples.too_long"}
	for _, place := range figures(whole, "") {
		if !slices.Contains(figures(bare, ""), place) && !slices.Contains(left, place) {
			t.Errorf("%s is lost", place)
		}
	}
	if text, _ := encoded(t, r.WithoutText().Numbered()); hashPattern.MatchString(text) {
		t.Errorf("a hash is left: %s", text)
	}
	if after, _ := encoded(t, &r); after != before {
		t.Error("the result itself was changed")
	}
}

func TestPathsInSweptNames(t *testing.T) {
	for _, test := range []struct{ series, name, want string }{
		{"keep", "keep:rate=0.5,n=12", "keep:rate=0.5,n=12"},
		{"keep", "keep:rate=0.5,rules=/home/ann/rules", "keep:rate=0.5,rules=value-1"},
		{"keep", `keep:a=C:\work,b=~,c=acme.yaml,d=C:\work`, "keep:a=value-1,b=value-2,c=value-3,d=value-1"},
		{"keep", "keep:dir=acme,most=100k", "keep:dir=value-1,most=100k"},
		{"k{rate}", "k0.5:dir=acme", "k0.5:dir=value-1"},
		{"k{dir}", "kacme", "k{dir}:value-1"},
		{"k{rules}", "k../acme:rate=1", "k{rules}:value-1"},
		{"k{rate}", "k0.5", "k0.5"},
		{"", "gateway.example.com", "gateway.example.com"},
	} {
		r := Result{
			Config:         Config{Systems: []Profile{{Name: test.name, Series: test.series}}, Analysis: Analysis{Baseline: test.name}},
			Recommendation: &Recommendation{System: test.name, Reason: "Use " + test.name + "."},
			Rows:           []Row{{System: test.name}},
		}
		n := r.WithoutText().Numbered()
		got := fmt.Sprint([]string{n.Config.Systems[0].Name, n.Config.Baseline, n.Rows[0].System, n.Recommendation.Reason})
		if want := fmt.Sprintf("[%s %[1]s %[1]s Use %[1]s.]", test.want); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
