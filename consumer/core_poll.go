package consumer

import "time"

// Poll returns the next event, if there is one. It also shows that the application is alive. Partitions
// are given up and automatic commits begin only here, or when [Core.Close] runs out of time.
func (c *Core) Poll(now time.Time) (Event, bool) {
	c.setTime(now)
	isOverdue := c.attendance.isOverdue(c.needs())
	c.attendance.notePoll()
	c.member.enforceLease(c.isHolding()) // the driver may have been stopped for longer than that
	c.settle()
	c.followUp()
	if c.events.isEmpty() {
		c.journal.Heard()
		c.autoCommit()
	}
	e, ok := c.nextEvent()
	c.handover.noteEvent(e.Kind)
	if !ok && isOverdue {
		return Event{Kind: EventIdle}, true
	}
	if !ok {
		c.attendance.noteVain()
	}
	return e, ok
}

// HasEvent reports whether Poll would return an event. Ask it when Output has nothing more.
func (c *Core) HasEvent() bool {
	return !c.events.isEmpty() || c.supply.HasOffer() || c.handover.mayDrain(c.supply.LeavingOnLoan()) || c.attendance.isOverdue(c.needs())
}

func (c *Core) nextEvent() (Event, bool) {
	if e, ok := c.events.pop(); ok {
		if e.Kind == EventAssigned {
			c.announce()
		}
		return e, true
	}
	if c.handover.mayDrain(c.supply.LeavingOnLoan()) {
		return Event{Kind: EventDrained, Partitions: namesOf(c.handover.drain(c.supply.IsOnLoan))}, true
	}
	if cursor, loan, ok := c.supply.Lend(); ok {
		return Event{Kind: EventRecords, Records: Records{Partition: Partition(cursor.Name()), loan: loan}}, true
	}
	return Event{}, false
}

// needs returns what the next Poll is needed for.
func (c *Core) needs() needs {
	if c.Closed() {
		return needs{isOver: true}
	}
	return needs{
		autoCommit: c.mayAutoCommit(),
		signOfLife: c.member.isInGroup() && !c.closing.hasBegun(),
		followUp:   c.handover.awaitsPoll(),
	}
}
