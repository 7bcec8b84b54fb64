// Package database keeps a consumer's positions in a SQL database, in the transaction that stores the
// records. Each record is then stored exactly once, whenever the process stops.
//
// The statements are for PostgreSQL and SQLite.
package database

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/wire"
)

// Schema creates the tables.
const Schema = `
CREATE TABLE orders (body BYTEA);
CREATE TABLE positions (
	topic TEXT, part INTEGER, owner TEXT NOT NULL,
	next_offset BIGINT, leader_epoch INTEGER, topic_id BYTEA,
	PRIMARY KEY (topic, part)
)`

const (
	claimPartition = `INSERT INTO positions (topic, part, owner) VALUES ($1, $2, $3)
		ON CONFLICT (topic, part) DO UPDATE SET owner = excluded.owner
		RETURNING next_offset, leader_epoch, topic_id`
	savePosition = `UPDATE positions SET next_offset = $1, leader_epoch = $2, topic_id = $3
		WHERE topic = $4 AND part = $5 AND owner = $6`
	insertOrder = `INSERT INTO orders (body) VALUES ($1)`
)

// ErrFenced means that another member has claimed the partition, and this one had not heard of it yet.
var ErrFenced = errors.New("another member has claimed the partition")

// Run stores the records that cfg subscribes to, until ctx ends.
func Run(ctx context.Context, cfg client.Config, db *sql.DB) error {
	s := store{db: db, owner: rand.Text()}
	var c *client.Consumer
	cfg.OnAssigned = func(ctx context.Context, partitions []consumer.Partition) error {
		for _, p := range partitions {
			position, isStored, err := s.claim(ctx, p)
			switch {
			case err != nil:
			case isStored:
				err = c.Seek(p, position)
			default: // the group's offset says nothing about this database
				err = c.SeekStart(p, consumer.StartEarliest)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	c, err := client.New(cfg)
	if err != nil {
		return err
	}
	return c.Run(ctx, s.save)
}

type store struct {
	db    *sql.DB
	owner string // differs for each run
}

// claim returns a partition's stored position, and keeps its earlier owner from storing any more.
func (s store) claim(ctx context.Context, p consumer.Partition) (position consumer.Position, isStored bool, err error) {
	var offset sql.Null[int64]
	var epoch sql.Null[int32]
	var topicID []byte
	err = s.db.QueryRowContext(ctx, claimPartition, p.Topic, p.Index, s.owner).Scan(&offset, &epoch, &topicID)
	position = consumer.Position{Offset: offset.V, LeaderEpoch: wire.Null[int32]{V: epoch.V, Valid: epoch.Valid}}
	copy(position.TopicID[:], topicID)
	return position, offset.Valid, err
}

// save stores a batch and the position after it, or neither.
func (s store) save(ctx context.Context, b *client.Batch) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it does nothing after Commit

	epoch := sql.NullInt32{Int32: b.End.LeaderEpoch.V, Valid: b.End.LeaderEpoch.Valid}
	result, err := tx.ExecContext(ctx, savePosition, b.End.Offset, epoch, b.End.TopicID[:], b.Partition.Topic, b.Partition.Index, s.owner)
	if err != nil {
		return err
	}
	if rows, err := result.RowsAffected(); err != nil {
		return err
	} else if rows == 0 {
		return ErrFenced
	}
	for _, r := range b.Records {
		if _, err := tx.ExecContext(ctx, insertOrder, r.Value); err != nil {
			return fmt.Errorf("offset %d: %w", r.Offset, err)
		}
	}
	return tx.Commit()
}
