package intake

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestDecode(t *testing.T) {
	type record struct {
		Count int    `json:"count"`
		Name  string `json:"name"`
	}
	for _, row := range []struct {
		data        string
		want        record
		isJSON, all bool
	}{
		{`{"count":1,"count":2,"name":"a` + "\xff" + `"}`, record{2, "a\uFFFD"}, true, true},
		{`{"count":"many","name":"a"}`, record{Name: "a"}, true, false},
		{`{"count":1,"name":"cut`, record{Count: 1}, false, false},
	} {
		var got record
		if isJSON := Decode([]byte(row.data), &got); got != row.want || isJSON != row.isJSON {
			t.Errorf("Decode(%q) = %+v, %t; want %+v, %t", row.data, got, isJSON, row.want, row.isJSON)
		}
		if all := DecodeAll([]byte(row.data), &got); all != row.all {
			t.Errorf("DecodeAll(%q) = %t", row.data, all)
		}
	}
}

func TestReadFile(t *testing.T) {
	file, pipe := filepath.Join(t.TempDir(), "file"), filepath.Join(t.TempDir(), "pipe")
	if err := os.WriteFile(file, []byte("\ufeff{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	if data, err := ReadFile(file); string(data) != "{}" || err != nil {
		t.Errorf("a file with a BOM reads as %q, %v", data, err)
	}
	if _, err := ReadFile(pipe); err == nil {
		t.Error("a pipe was read")
	}
}
