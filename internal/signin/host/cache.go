package host

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"
)

const (
	// renewBefore is how long before its end a token is renewed. Terraform asks again from 20 minutes before.
	renewBefore = 25 * time.Minute
	// retryAfter spaces out renewals that fail while the old token still serves.
	retryAfter = 30 * time.Second
	// lastUse keeps a token from expiring on its way to the service.
	lastUse = 30 * time.Second

	exchangeTimeout = 15 * time.Second
)

// A Cache makes one exchange for any number of callers. A token is renewed in
// the background, so that callers notice no outage until it has run out.
type Cache struct {
	Source Source
	Log    *slog.Logger
	Now    func() time.Time

	mu      sync.Mutex
	entries map[Request]*entry
}

type entry struct {
	token   Token
	renewAt time.Time
	// pending is the exchange under way, if any.
	pending *exchange
}

// An exchange has its result once done is closed.
type exchange struct {
	done  chan struct{}
	token Token
	err   error
}

func (e *entry) serves(now time.Time) bool { return now.Add(lastUse).Before(e.token.Expires) }

// Token is a Source.
func (c *Cache) Token(ctx context.Context, r Request) (Token, error) {
	c.mu.Lock()
	if c.entries == nil {
		c.entries = map[Request]*entry{}
	}
	e := c.entries[r]
	if e == nil {
		e = &entry{}
		c.entries[r] = e
	}
	now := c.Now()
	if e.pending == nil && (!e.serves(now) || !now.Before(e.renewAt)) {
		e.pending = &exchange{done: make(chan struct{})}
		// One caller that gives up must not fail the others.
		go c.renew(context.WithoutCancel(ctx), r, e, e.pending)
	}
	token, serves, pending := e.token, e.serves(now), e.pending
	c.mu.Unlock()

	if serves {
		return token, nil
	}
	select {
	case <-pending.done:
		return pending.token, pending.err
	case <-ctx.Done():
		return Token{}, ctx.Err()
	}
}

func (c *Cache) renew(ctx context.Context, r Request, e *entry, x *exchange) {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	defer close(x.done)
	if x.token, x.err = c.Source(ctx, r); x.err != nil {
		c.Log.Warn("no token", "resource", r.Resource, "reason", x.err)
	} else {
		c.Log.Info("signed in", "resource", r.Resource, "client_id", x.token.ClientID, "expires", x.token.Expires.UTC())
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.Now()
	e.pending, e.renewAt = nil, now.Add(retryAfter)
	if x.err == nil {
		e.token = x.token
		e.renewAt = x.token.Expires.Add(-min(renewBefore, x.token.Expires.Sub(now)/2))
	}
	// Callers choose the keys, so only tokens that serve are kept.
	maps.DeleteFunc(c.entries, func(_ Request, e *entry) bool { return e.pending == nil && !e.serves(now) })
}
