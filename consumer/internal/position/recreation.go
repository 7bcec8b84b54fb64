package position

import (
	"log/slog"
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
)

// follow brings c up to date with the metadata.
func (t *Table) follow(c *Cursor) {
	t.touch(c)
	if c.inquiry.isWaiting && c.inquiry.queue.leader != nil {
		t.leaders.wake(c.inquiry.queue.leader) // its address may have changed
	}
	present := c.topic.Incarnation()
	switch {
	case c.isCurrent() && present.ID != noID:
		c.in = present
	case c.isCurrent():
	case c.isPinned || c.stage == leaving: // it is about to be revoked
	default:
		t.enter(c, present)
	}
}

// enter moves c to the topic that has taken the place of its own.
func (t *Table) enter(c *Cursor, present cluster.Incarnation) {
	left, wasOwed := c.Processed(), c.isOwed
	if left.TopicID != noID && left.Offset != NoOffset {
		c.former = cluster.AppendLast(c.former, left, cluster.MaxRetired)
		t.leftovers = append(t.leftovers, Leftover{Cursor: c, Mark: left})
	}
	c.in = present
	c.isOwed = false
	c.end = NoOffset
	c.committed = Mark{Place: nowhere}
	c.reported = Move{}

	before := slices.IndexFunc(c.former, func(m Mark) bool { return m.TopicID == present.ID })
	isSearching := c.phase == needsOffset
	switch {
	case before >= 0: // it was not recreated after all
		back := c.former[before]
		c.former = slices.Delete(c.former, before, before+1)
		t.moveTo(c, back.Place, reading)
		c.isOwed = true
		if left.Offset != NoOffset {
			t.report(c, left.Offset, back.Offset)
		}
	case isSearching && c.search.isChosen:
		t.startSearch(c, search{target: c.search.target, from: NoOffset, isChosen: true})
	case isSearching && c.search.from != NoOffset: // the last move has not been reported yet
		t.startSearch(c, search{target: t.startOf(c), from: c.search.from})
	case wasOwed:
		t.journal.Log(slog.LevelWarn, "the topic has been recreated", slog.Any("partition", c.name))
		t.startSearch(c, search{target: t.startOf(c), from: left.Offset})
	default:
		t.moveTo(c, nowhere, needsCommitted)
	}
}
