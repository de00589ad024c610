// Package kafka produces changes in Debezium's JSON format, to a topic per table.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/jrnsync/jrnsync/connector"
	"github.com/jrnsync/jrnsync/internal/fault"
	"github.com/jrnsync/jrnsync/internal/target"
	"github.com/jrnsync/jrnsync/statekey"
)

type writer struct {
	target.Config
	cluster cluster
	options options

	*producer
	topics map[*target.Table]*topic
	last   statekey.Key // of the last change produced
	// A broker refuses a whole batch for one message. Changes up to suspect then go one by one, to find which.
	suspect statekey.Key
}

// New returns the target of a kafka:// URL.
func New(config target.Config) (_ target.Writer, err error) {
	w := &writer{Config: config}
	if w.cluster, err = parseCluster(config.Endpoint); err != nil {
		return nil, err
	}
	w.options, err = readOptions(config)
	return w, err
}

func (w *writer) Open(ctx context.Context, start connector.Start, tables []*target.Table) (statekey.Key, error) {
	w.topics = map[*target.Table]*topic{}
	for _, table := range tables {
		if _, err := w.topic(table); err != nil {
			return start.Key, err
		}
	}
	client, err := w.connect(ctx, kgo.AllowAutoTopicCreation())
	if err != nil {
		return start.Key, err
	}
	w.producer = newProducer(client, w.options.Timeout)
	return start.Key, nil
}

func (w *writer) connect(ctx context.Context, more ...kgo.Opt) (*kgo.Client, error) {
	client, err := w.newClient(more...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, w.options.Timeout)
	defer cancel()
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, w.explain(err)
	}
	return client, nil
}

func (w *writer) topic(table *target.Table) (*topic, error) {
	if t, ok := w.topics[table]; ok {
		return t, nil
	}
	t, err := newTopic(table, w.options)
	if err != nil {
		return nil, err
	}
	for _, other := range w.topics {
		if err := t.clash(other); err != nil {
			return nil, err
		}
	}
	w.topics[table] = t
	return t, nil
}

func (w *writer) Apply(ctx context.Context, changes []target.Change) error {
	now := newClock(time.Now())
	for i := range changes {
		c := &changes[i]
		// A truncate has no key, so it shares no partition with the rows. At least it is not sent ahead of them, or they of it.
		alone := c.Op == connector.Clear || !w.suspect.IsZero() && c.Source.Key.Compare(w.suspect) <= 0
		if err := w.makeRoom(ctx, alone); err != nil {
			return w.explainBatch(err)
		}
		if err := w.produce(c, now); err != nil {
			return err
		}
		if alone {
			if err := w.confirm(ctx, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) produce(c *target.Change, now *clock) error {
	t, err := w.topic(c.Table)
	if err != nil {
		return err
	}
	// A truncate would have consumers drop the other members' rows too.
	if c.Op == connector.Clear && (!w.options.Truncates || c.Table.Source.MemberInKey && c.Source.Member != "") {
		w.ClearNotApplied(c, "no truncate event was sent to "+t.name, "")
		return nil
	}
	keys, keyErr := t.appendKey(w.filling.keys, c)
	values, err := t.appendValue(w.filling.values, c, now)
	record := kgo.Record{Topic: t.name, Value: values[len(w.filling.values):], Timestamp: now.Time}
	if len(keys) > len(w.filling.keys) {
		record.Key = keys[len(w.filling.keys):]
	}
	if size := len(record.Key) + len(record.Value); err == nil && size > int(w.options.MaxMessageBytes)-batchOverhead {
		err = fmt.Errorf("its message has %d bytes; raise the topic's max.message.bytes and options.max_message_bytes", size)
	}
	if err := cmp.Or(keyErr, err); err != nil {
		return &connector.RefusedError{Key: c.Source.Key, Err: err}
	}
	w.filling.keys, w.filling.values, w.last = keys, values, c.Source.Key
	w.add(record)
	if c.Op == connector.Delete && w.options.Tombstones {
		record.Value = nil
		w.add(record)
	}
	return nil
}

func (w *writer) confirm(ctx context.Context, c *target.Change) error {
	err := w.flush(ctx)
	if !aboutMessage(err) {
		return w.explain(err)
	}
	if c.Op == connector.Clear {
		err = fmt.Errorf("%w; a compacted topic takes no message without a key, so set options: {truncates: false}", err)
	}
	return &connector.RefusedError{Key: c.Source.Key, Err: err}
}

func (w *writer) Commit(ctx context.Context, _ statekey.Key) error {
	return w.explainBatch(w.flush(ctx))
}

func (w *writer) explainBatch(err error) error {
	if aboutMessage(err) {
		w.suspect = w.last
		return fault.Transient("%s: %w", w.cluster, err).
			Fix("The changes will be sent one by one. If the topic's max.message.bytes is low, set options.max_message_bytes to it.")
	}
	return w.explain(err)
}

func (w *writer) Close() error {
	if w.producer != nil {
		w.close()
	}
	w.producer = nil
	return nil
}

func aboutMessage(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge) || errors.Is(err, kerr.InvalidRecord)
}

func (w *writer) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kerr.SaslAuthenticationFailed), errors.Is(err, kerr.UnsupportedSaslMechanism):
		return fault.Permanent("%s rejected the user or password: %w", w.cluster, err).
			Fix("Correct them, or options.sasl, which is %s.", w.options.SASL)
	case errors.Is(err, kerr.TopicAuthorizationFailed), errors.Is(err, kerr.ClusterAuthorizationFailed):
		return fault.NeedsPerson("%s: %w", w.cluster, err).Fix("Allow this user to describe and write the topic.")
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return fault.Transient("%s: %w", w.cluster, err).Fix("Create the topic, or let the broker create topics on first use.")
	}
	return fault.Transient("%s: %w", w.cluster, err).
		Fix("Check that the brokers are up, and that options.tls, options.sasl, user and password are what their listener expects.")
}
