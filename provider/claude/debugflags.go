package claude

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// debugLogPath is where the CLI logs its requests, or "" if extraArgs filter the log or send it to stderr.
func (l *launch) debugLogPath() string {
	diverts := func(arg string) bool { return strings.HasPrefix(arg, "--debug=") || arg == "--debug-to-stderr" }
	if !l.interactive && slices.ContainsFunc(l.Settings.ExtraArgs, diverts) {
		return ""
	}
	return l.path(debugFile)
}

// wantedDebugLog is where extraArgs ask for a debug log, or "".
func (l *launch) wantedDebugLog() (path string) {
	args := l.Settings.ExtraArgs
	if slices.Contains(args, "--debug") || slices.Contains(args, "-d") {
		path = filepath.Join(l.home.configDir, "debug", l.session+".txt")
	}
	for i, arg := range slices.Backward(args) {
		if value, attached := strings.CutPrefix(arg, "--debug-file="); attached {
			path = value
		} else if arg == "--debug-file" && i+1 < len(args) {
			path = args[i+1]
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(l.Workdir, path)
}

// copyDebugLog adds the attempt's debug log to the one that extraArgs ask for.
// The CLI writes only one, and the launcher's must have no other run's lines.
func (l *launch) copyDebugLog() error {
	from, to := l.debugLogPath(), l.wantedDebugLog()
	if from == "" || to == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(appendFile(file, from+rotatedSuffix), appendFile(file, from), file.Close())
}

func appendFile(to io.Writer, path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = io.Copy(to, file)
	return errors.Join(err, file.Close())
}
