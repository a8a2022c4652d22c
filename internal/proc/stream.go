package proc

import (
	"context"
	"io"

	"rig.internal/launcher/internal/text/lines"
)

// maxOutput is how much of a probe's stdout Output keeps.
const maxOutput = 1 << 20

// Stream runs a child to its end and calls each, on the caller's goroutine,
// for every line of its stdout. When ctx ends the child is stopped, and what
// it writes on its way out is still read. An error means that it never started.
func Stream(ctx context.Context, spec Spec, each func(lines.Line)) (Exit, error) {
	return StreamThrough(ctx, spec, func(stdout io.Reader) io.Reader { return stdout }, each)
}

// StreamThrough is Stream with stdout read through a wrapper.
func StreamThrough(ctx context.Context, spec Spec, wrap func(io.Reader) io.Reader, each func(lines.Line)) (Exit, error) {
	return consume(ctx, spec, func(stdout io.Reader) {
		reader := lines.NewReader(wrap(stdout), DefaultMaxLine)
		for {
			line, err := reader.Next()
			if err != nil {
				return
			}
			each(line)
		}
	})
}

// Output runs a short probe and returns the first MiB of its stdout. An error
// means that it never started; a probe that ctx ended has Exit.Stopped.
func Output(ctx context.Context, spec Spec) ([]byte, Exit, error) {
	var text []byte
	exit, err := consume(ctx, spec, func(stdout io.Reader) {
		text, _ = io.ReadAll(io.LimitReader(stdout, maxOutput))
		_, _ = io.Copy(io.Discard, stdout)
	})
	return text, exit, err
}

// Copy runs a child to its end, and copies its stdout to a writer that never fails.
func Copy(ctx context.Context, spec Spec, to io.Writer) (Exit, error) {
	return consume(ctx, spec, func(stdout io.Reader) { _, _ = io.Copy(to, stdout) })
}

func consume(ctx context.Context, spec Spec, read func(io.Reader)) (Exit, error) {
	if ctx.Err() != nil {
		return Exit{}, context.Cause(ctx)
	}
	spec.Wiring = Piped
	child, err := Start(spec)
	if err != nil {
		return Exit{}, err
	}
	defer func() { _ = child.Stdout.Close() }()
	defer context.AfterFunc(ctx, func() { child.Stop() })()
	read(child.Stdout)
	return child.Wait(), nil
}
