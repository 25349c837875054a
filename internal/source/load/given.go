package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/idpath/idpath/internal/source/files"
)

// isStream reports whether a name that the user gave is standard input or a pipe.
func (l *loader) isStream(name string) bool { return name == "-" || files.IsPipe(l.fs.Abs(name)) }

// streamsKey is held while Streams is used, since the two sides of a change are read at once.
type streamsKey struct{}

func (l *loader) readStream(ctx context.Context, name string) ([]byte, error) {
	defer l.Renders.Hold(streamsKey{})()
	if data, again := l.Streams[name]; again && (name != "-" || !l.readStdin) {
		l.readStdin = l.readStdin || name == "-"
		return data, nil
	}
	data, err := l.drain(ctx, name)
	if err == nil && l.Streams != nil {
		l.Streams[name] = data
	}
	return data, err
}

func (l *loader) drain(ctx context.Context, name string) ([]byte, error) {
	if name != "-" {
		return files.ReadPipe(ctx, l.fs.Abs(name))
	}
	if l.Stdin == nil || l.readStdin {
		return nil, errors.New("standard input can be given only once")
	}
	l.readStdin = true
	return files.ReadStream(ctx, l.Stdin)
}

// open lets the file that a flag names be read, and returns its path.
// A stream is given one in a folder that does not exist, so that it is in no root or chart and no edit is offered for it.
func (l *loader) open(ctx context.Context, name string) (string, error) {
	if !l.isStream(name) {
		return l.fs.Abs(name), l.fs.Allow(l.fs.Abs(name))
	}
	data, err := l.readStream(ctx, name)
	if err != nil {
		return "", err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return "", errors.New("it is empty, as when the command that feeds it fails")
	}
	l.streams++
	path := l.fs.Abs(fmt.Sprint("<pipe>/", l.streams))
	if bytes.HasPrefix(bytes.TrimSpace(files.Decode(data)), []byte("{")) {
		path += ".json" // the name decides how variables are parsed
	}
	l.fs.Overlay(path, data)
	return path, nil
}
