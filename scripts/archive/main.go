// Archive writes a directory to stdout as a .tar.gz that depends only on the
// files' names and contents. GNU tar could do so, but macOS has another tar.
//
//	archive DIRECTORY TOP-LEVEL-NAME
package main

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"log"
	"os"
	"path"
	"time"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: archive DIRECTORY TOP-LEVEL-NAME")
	}
	if err := write(os.Stdout, os.DirFS(os.Args[1]), os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func write(out io.Writer, files fs.FS, top string) error {
	compressed := gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return add(archive, files, name, top)
	})
	return errors.Join(err, archive.Close(), compressed.Close())
}

func add(archive *tar.Writer, files fs.FS, name, top string) error {
	info, err := fs.Stat(files, name)
	if err != nil {
		return err
	}
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return err
	}
	// Not the epoch itself, of which GNU tar warns.
	header := &tar.Header{Name: path.Join(top, name), Size: int64(len(data)), Mode: 0o644, ModTime: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
	if info.Mode()&0o100 != 0 {
		header.Mode = 0o755
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = archive.Write(data)
	return err
}
