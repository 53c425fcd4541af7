package status

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// metric is one number for each table of which it is known.
type metric struct {
	name, kind, help string
	value            func(Table) (value int64, known bool)
}

func stored(value func(Table) int64) func(Table) (int64, bool) {
	return func(t Table) (int64, bool) { return value(t), t.Target != "" && t.Unreadable == nil }
}

func unixTime(at time.Time) (int64, bool) { return at.Unix(), !at.IsZero() }

var zeroOrOne = map[bool]int64{true: 1}

var metrics = []metric{
	{"bad", "gauge", "1 if the table has a problem.", func(t Table) (int64, bool) { return zeroOrOne[t.Bad()], true }},
	{"lag_seconds", "gauge", "Age of the verified-through time or, in a first load, the time since a batch landed.",
		stored(func(t Table) int64 { return int64(t.Lag.Seconds()) })},
	{"verified_through_timestamp_seconds", "gauge", "Every commit before this time is verified in BigQuery.",
		func(t Table) (int64, bool) { return unixTime(t.Through) }},
	{"pushed_timestamp_seconds", "gauge", "When a push last tried the table.",
		func(t Table) (int64, bool) { return unixTime(t.Heartbeat.At) }},
	{"rows", "gauge", "Unmarked rows in the final table.", stored(Table.Rows)},
	{"marked_rows", "gauge", "Rows kept in the final table after they left the source.",
		stored(func(t Table) int64 { return t.Progress.Marked })},
	{"lost_rows", "gauge", "Rows whose loss no one has acknowledged.", stored(Table.LostRows)},
	{"last_batch", "gauge", "Number of the newest batch.",
		stored(func(t Table) int64 { return t.Last })},
	{"batches_waiting", "gauge", "Batches shipped and not yet applied.", stored(Table.Waiting)},
	{"windows_to_ship", "gauge", "Windows that a first load or a reload has yet to ship.",
		stored(func(t Table) int64 { return int64(t.Heartbeat.PendingWindows) })},
	{"retained_wal_bytes", "gauge", "WAL that the replication slot keeps on the source.",
		func(t Table) (int64, bool) { return t.Heartbeat.RetainedWAL, t.Captured() }},
	{"unfit_values_total", "counter", "Shipped values that did not fit their BigQuery type.",
		stored(func(t Table) int64 { return t.Progress.Unfit })},
	{"billed_bytes_total", "counter", "Bytes that BigQuery billed for the applied batches.",
		stored(func(t Table) int64 { return t.Progress.BytesBilled })},
}

// Captured reports whether the table follows a replication slot.
func (t Table) Captured() bool { return t.Heartbeat.Offset != nil || t.Heartbeat.RetainedWAL > 0 }

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func label(name, value string) string {
	return name + `="` + labelEscapes.Replace(strings.ToValidUTF8(value, "\uFFFD")) + `"`
}

// WritePrometheus writes the tables in the text format of node_exporter's textfile collector.
func WritePrometheus(w io.Writer, tables []Table, now time.Time) error {
	var text strings.Builder
	family := func(name, kind, help string) {
		fmt.Fprintf(&text, "# HELP waybill_%s %s\n# TYPE waybill_%[1]s %[3]s\n", name, help, kind)
	}
	sample := func(name string, t Table, value int64, more ...string) {
		labels := append([]string{label("table", t.Name), label("target", t.Target)}, more...)
		fmt.Fprintf(&text, "waybill_table_%s{%s} %d\n", name, strings.Join(labels, ","), value)
	}
	family("status_timestamp_seconds", "gauge", "When the bucket was read.")
	fmt.Fprintf(&text, "waybill_status_timestamp_seconds %d\n", now.Unix())
	family("table_state", "gauge", "1, labelled with the table's state.")
	for _, t := range tables {
		sample("state", t, 1, label("state", string(t.Condition)))
	}
	family("table_last_batch_state", "gauge", "1, labelled with the state of the newest batch.")
	for _, t := range tables {
		if t.LastState != "" {
			sample("last_batch_state", t, 1, label("state", string(t.LastState)))
		}
	}
	for _, m := range metrics {
		family("table_"+m.name, m.kind, m.help)
		for _, t := range tables {
			if value, known := m.value(t); known {
				sample(m.name, t, value)
			}
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}
