package cdc

import (
	"slices"

	"waybill.invalid/pusher/internal/source/postgres/encode"
	"waybill.invalid/shared/record"
)

// update is a row as an update left it, without the long values that stayed the same.
type update struct {
	head    encode.Head
	fields  [][]byte
	earlier []encode.Earlier
	// found says that the snapshot has a row with the key.
	found bool
}

// follow takes over what an earlier update of the row knew, so that one record serves for both.
func (u *update) follow(previous *update) {
	mask := []byte(u.head.Unsent)
	for i := range u.fields {
		if u.head.Unsent.Has(i) && !previous.head.Unsent.Has(i) {
			u.fields[i] = previous.fields[i]
			mask[i] = record.Sent
		}
	}
	u.head.Unsent = record.Mask(mask)
	u.head.Origin = previous.head.Origin
}

// size estimates the memory that the update takes.
func (u *update) size() int {
	const (
		perUpdate = 160
		perField  = 32
	)
	size := perUpdate
	for _, field := range u.fields {
		size += perField + len(field)
	}
	for _, value := range u.earlier {
		size += perField + len(value.Text)
	}
	return size
}

// held keeps back each key's last incomplete update. Most are never
// written, since their rows stay in the source and are read from there.
type held struct {
	updates map[string]*update
	bytes   int
}

// add copies an update, and reports whether too much is held.
func (h *held) add(key string, head encode.Head, after row) bool {
	u := &update{head: head, earlier: after.earlier}
	for _, field := range after.fields {
		u.fields = append(u.fields, slices.Clone(field))
	}
	previous := h.take(key)
	if previous != nil {
		u.follow(previous)
	}
	if h.updates == nil {
		h.updates = map[string]*update{}
	}
	h.updates[key] = u
	h.bytes += u.size()
	const mostBytes = 4 << 20
	return h.bytes >= mostBytes
}

// take removes a key's update. It returns nil if there is none.
func (h *held) take(key string) *update {
	u := h.updates[key]
	if u != nil {
		delete(h.updates, key)
		h.bytes -= u.size()
	}
	return u
}

// noteFound notes that the snapshot has a row with a key.
func (h *held) noteFound(key string) {
	u := h.updates[key]
	if u != nil {
		u.found = true
	}
}
