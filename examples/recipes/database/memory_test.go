package database

import (
	"bytes"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// A memory is a database that knows the recipe's three statements. It is its own driver and its own
// connection, of which the test allows one at a time.
type memory struct {
	tables
	atBegin  tables
	onCommit func() error // if it fails, so does the commit
}

type tables struct {
	orders    []string
	positions map[string]position // by topic and partition
}

type position struct {
	owner  driver.Value
	stored [3]driver.Value // next_offset, leader_epoch and topic_id
}

func (m *memory) Connect(context.Context) (driver.Conn, error) { return m, nil }
func (m *memory) Driver() driver.Driver                        { return nil }
func (m *memory) Close() error                                 { return nil }
func (m *memory) Prepare(text string) (driver.Stmt, error)     { return statement{m, text}, nil }

func (m *memory) Begin() (driver.Tx, error) {
	m.atBegin = tables{orders: slices.Clone(m.orders), positions: maps.Clone(m.positions)}
	return m, nil
}

func (m *memory) Commit() error {
	if err := m.onCommit(); err != nil {
		return errors.Join(err, m.Rollback())
	}
	return nil
}

func (m *memory) Rollback() error {
	m.tables = m.atBegin
	return nil
}

type statement struct {
	*memory
	text string
}

func (statement) NumInput() int { return -1 }

func (s statement) Exec(args []driver.Value) (driver.Result, error) {
	switch s.text {
	case insertOrder:
		s.orders = append(s.orders, string(args[0].([]byte)))
	case savePosition:
		key := fmt.Sprint(args[3], "-", args[4])
		if s.positions[key].owner != args[5] {
			return driver.RowsAffected(0), nil
		}
		s.positions[key] = position{owner: args[5], stored: [3]driver.Value{args[0], args[1], bytes.Clone(args[2].([]byte))}}
	default:
		return nil, errors.ErrUnsupported
	}
	return driver.RowsAffected(1), nil
}

func (s statement) Query(args []driver.Value) (driver.Rows, error) {
	if s.text != claimPartition {
		return nil, errors.ErrUnsupported
	}
	key := fmt.Sprint(args[0], "-", args[1])
	p := s.positions[key]
	p.owner = args[2]
	s.positions[key] = p
	return &oneRow{values: p.stored[:]}, nil
}

type oneRow struct{ values []driver.Value }

func (*oneRow) Columns() []string { return []string{"next_offset", "leader_epoch", "topic_id"} }
func (*oneRow) Close() error      { return nil }

func (r *oneRow) Next(dest []driver.Value) error {
	if copy(dest, r.values) == 0 {
		return io.EOF
	}
	r.values = nil
	return nil
}
