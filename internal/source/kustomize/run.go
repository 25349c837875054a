package kustomize

import (
	"bytes"
	"context"
	"slices"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/source/manifest"
	"github.com/idpath/idpath/internal/source/worker"
)

// The parent's side of a build. The child knows only what it is told, so the same answers give the same outcome.

// A transcript is a finished build.
type transcript struct {
	exchanges []exchange
	outcome   message
}

// A buildKey sets apart the builds that would surely be given other answers.
type buildKey struct {
	order
	overlay string
	lenient bool
}

// run builds a folder, unless an earlier build was given the same files.
func (fs *fileSystem) run(ctx context.Context, dir string) ([]*inventory.Node, error) {
	key := buildKey{order: order{Dir: dir, Everything: fs.Everything}, lenient: fs.lenient}
	if dir == fs.virtual {
		key.overlay = string(fs.virtualText)
	}
	t, err := fs.transcribe(ctx, key)
	if err != nil {
		return nil, err
	}
	for _, path := range t.outcome.Taken {
		fs.used[path] = true
	}
	if t.outcome.Err != "" {
		return nil, refusal(t.outcome.Err)
	}
	var docs []*inventory.Node
	for _, object := range t.outcome.Objects {
		doc := fs.node(object)
		manifest.HideEncrypted(doc)
		docs = append(docs, doc)
	}
	return docs, nil
}

func (fs *fileSystem) transcribe(ctx context.Context, key buildKey) (*transcript, error) {
	defer fs.Memo.Hold(key)()
	var given []exchange
	if t, known := worker.Recall[*transcript](fs.Memo, key); known {
		var same bool
		if given, same = fs.replay(t); same {
			return t, nil
		}
	}
	t, err := fs.askChild(ctx, key.order, given)
	if err == nil {
		fs.Memo.Keep(key, t)
	}
	return t, err
}

// replay answers an earlier build's questions, up to the first answer that differs.
func (fs *fileSystem) replay(t *transcript) (given []exchange, same bool) {
	for _, was := range t.exchanges {
		now := exchange{Question: was.Question, Answer: fs.answer(was.Question)}
		given = append(given, now)
		if !now.equal(was) {
			return given, false
		}
	}
	return given, true
}

func (e exchange) equal(other exchange) bool {
	a, b := e.Answer, other.Answer
	return e.Question == other.Question && bytes.Equal(a.Text, b.Text) && a.IsDir == b.IsDir && a.Err == b.Err && a.SetsSchema == b.SetsSchema &&
		slices.Equal(a.Absent, b.Absent) && slices.EqualFunc(a.Ahead, b.Ahead, exchange.equal)
}

// askChild has a child build. Answering records gaps and charts, so the answers that were given already are not worked out again.
func (fs *fileSystem) askChild(ctx context.Context, o order, given []exchange) (*transcript, error) {
	t := &transcript{}
	err := Task.Run(ctx, fs.clock, func(child *worker.Conn) error {
		var reply any = o
		for i := 0; ; i++ {
			if err := child.Send(reply); err != nil {
				return err
			}
			var m message
			if err := child.Receive(&m); err != nil {
				return err
			}
			if m.Question == nil {
				t.outcome = m
				return nil
			}
			if i < len(given) && given[i].Question == *m.Question {
				t.exchanges = append(t.exchanges, given[i])
			} else {
				t.exchanges = append(t.exchanges, exchange{Question: *m.Question, Answer: fs.answer(*m.Question)})
			}
			reply = t.exchanges[i].Answer
		}
	})
	return t, err
}

func (b *Builder) node(v value) *inventory.Node {
	n := &inventory.Node{Kind: v.Kind, Key: v.Key, Text: v.Text}
	if len(v.Items) > 0 {
		n.Items = make([]*inventory.Node, 0, len(v.Items))
	}
	for _, item := range v.Items {
		n.Append(b.Symbols, b.node(item))
	}
	return n
}
