// Package fuzzfile hands a fuzz target's inputs to code that reads files. One
// file is overwritten in place, which costs far less than a new one each time.
package fuzzfile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rig.internal/launcher/internal/state"
)

// File holds the input under test.
type File struct {
	Path string
	open *os.File
}

// At opens or makes a file, for as long as the target runs.
func At(f *testing.F, path string) File {
	open, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	must(f, err)
	f.Cleanup(func() { must(f, open.Close()) })
	return File{Path: path, open: open}
}

// Of returns a document's file, which it makes if need be.
func Of[T any](f *testing.F, document state.Document[T]) File {
	value, _, err := document.Get()
	must(f, errors.Join(err, document.Put(value)))
	for _, path := range withKey(f, document.Dir.Path+"/*/*.json", document.Key+`"`) {
		return At(f, path)
	}
	f.Fatalf("no file holds %q", document.Key)
	return File{}
}

// Set replaces the file's content.
func (file File) Set(tb testing.TB, content []byte) {
	_, err := file.open.WriteAt(content, 0)
	must(tb, errors.Join(err, file.open.Truncate(int64(len(content)))))
}

// Content returns what the file holds now.
func (file File) Content(tb testing.TB) []byte {
	content, err := os.ReadFile(file.Path)
	must(tb, err)
	return content
}

// Released returns the documents that releases have left in a folder of the state directory, and whose keys begin so.
func Released(f *testing.F, folder, keyStart string) (documents [][]byte) {
	root, err := os.Getwd()
	must(f, err)
	for ; root != filepath.Dir(root); root = filepath.Dir(root) {
		for _, path := range withKey(f, filepath.Join(root, "test/promises/testdata/state-*/state", folder, "*.json"), keyStart) {
			documents = append(documents, File{Path: path}.Content(f))
		}
		if len(documents) > 0 {
			return documents
		}
	}
	f.Fatalf("the stored state directories have no %q in %s", keyStart, folder)
	return nil
}

// Confine makes dir the working directory, and says whether every path that a JSON input could
// name lies within it. It judges the bytes, so it holds however the code under test decodes them.
func Confine(t *testing.T, dir, input string) bool {
	t.Chdir(dir)
	return !strings.ContainsAny(input, `/\`) && !strings.Contains(input, "..")
}

func withKey(f *testing.F, pattern, keyStart string) (found []string) {
	paths, err := filepath.Glob(pattern)
	must(f, err)
	for _, path := range paths {
		if bytes.Contains(File{Path: path}.Content(f), []byte(`"key":"`+keyStart)) {
			found = append(found, path)
		}
	}
	return found
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
