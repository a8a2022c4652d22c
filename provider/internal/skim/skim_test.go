package skim

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// FuzzReader holds the Reader to a real decoder on every object that is valid.
func FuzzReader(f *testing.F) {
	f.Add([]byte(`{"a":"x\\","b":[1,{"c":"}\""}],"d":"\u00e9\n","e":null}`))
	f.Add([]byte(`{ "a" : { } , "b" : [ ] , "c" : 12 }`))
	f.Add([]byte(`{"a":{"b":["cut`))
	f.Fuzz(func(t *testing.T, line []byte) {
		got := map[string]string{}
		r := New(line)
		for name := range r.Members {
			unquoted, _ := jsontext.AppendUnquote(nil, `"`+string(name)+`"`)
			got[string(unquoted)] = r.Text()
		}
		var want map[string]any
		if json.Unmarshal(line, &want) != nil {
			return
		}
		for name, value := range want {
			text, _ := value.(string)
			if skimmed, found := got[name]; !found || skimmed != text || len(got) != len(want) {
				t.Errorf("skimmed %q, want the strings of %v", got, want)
			}
		}
	})
}

func FuzzNameIsText(f *testing.F) {
	f.Add([]byte(`"abc"`), []byte(`"axc"`))
	f.Add([]byte(`"a\\n"`), []byte(`"a\n"`))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var names Names
		for _, value := range [][]byte{first, second, first, first} {
			if got, want := New(value).Name(&names), New(value).Text(); got != want {
				t.Errorf("%s: got %q, want %q", value, got, want)
			}
		}
	})
}
