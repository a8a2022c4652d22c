package disk

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
)

func open(t *testing.T, path string) *os.File {
	t.Helper()
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func TestLockWaitsForTheHolderOrTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "lock")
		holder, waiter := open(t, path), open(t, path)
		cause := errors.New("out of patience")
		ended, end := context.WithCancelCause(t.Context())
		end(cause)

		if err := Lock(ended, holder, syscall.LOCK_EX); err != nil {
			t.Fatalf("a free lock, after the context ended: %v", err)
		}
		if err := Lock(ended, waiter, syscall.LOCK_SH); !errors.Is(err, cause) {
			t.Fatalf("a held lock, after the context ended: got %v, want %v", err, cause)
		}

		done := make(chan error, 1)
		go func() { done <- Lock(t.Context(), waiter, syscall.LOCK_EX) }()
		synctest.Wait()
		if len(done) > 0 {
			t.Fatalf("Lock returned %v while the lock was held", <-done)
		}
		_ = holder.Close()
		if err := <-done; err != nil {
			t.Fatal(err)
		}
	})
}

// tree lists what is under root, with each one's mode and content.
func tree(t *testing.T, root string) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, _ := os.ReadFile(filepath.Join(root, path)) // none for a directory
		found[path] = info.Mode().String() + " " + string(content)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestReplaceLeavesOnlyThePrivateFile(t *testing.T) {
	for _, durable := range []bool{false, true} {
		root := t.TempDir()
		for _, content := range []string{"the first", "second"} {
			if err := Replace(filepath.Join(root, "a/b/file"), []byte(content), durable); err != nil {
				t.Fatal(err)
			}
		}
		if err := Replace(filepath.Join(root, "a/b"), nil, durable); err == nil {
			t.Errorf("durable %v: a directory was replaced", durable)
		}
		want := map[string]string{"a": "drwx------ ", "a/b": "drwx------ ", "a/b/file": "-rw------- second"}
		if diff := cmp.Diff(want, tree(t, root)); diff != "" {
			t.Errorf("durable %v (-want +got):\n%s", durable, diff)
		}
	}
}
