package status

import (
	"io"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
)

const (
	gauge   = dto.MetricType_GAUGE
	counter = dto.MetricType_COUNTER
)

// metric is one number for each table of which it is known.
type metric struct {
	name  string
	kind  dto.MetricType
	help  string
	value func(Table) (value int64, known bool)
}

func stored(value func(Table) int64) func(Table) (int64, bool) {
	return func(t Table) (int64, bool) { return value(t), t.Target != "" && t.Unreadable == nil }
}

func unixTime(at time.Time) (int64, bool) { return at.Unix(), !at.IsZero() }

var zeroOrOne = map[bool]int64{true: 1}

var metrics = []metric{
	{"bad", gauge, "1 if the table has a problem.", func(t Table) (int64, bool) { return zeroOrOne[t.Bad()], true }},
	{"lag_seconds", gauge, "Age of the verified-through time or, in a first load, the time since a batch landed.",
		stored(func(t Table) int64 { return int64(t.Lag.Seconds()) })},
	{"verified_through_timestamp_seconds", gauge, "Every commit before this time is verified in BigQuery.",
		func(t Table) (int64, bool) { return unixTime(t.Through) }},
	{"pushed_timestamp_seconds", gauge, "When a push last tried the table.",
		func(t Table) (int64, bool) { return unixTime(t.Heartbeat.At) }},
	{"rows", gauge, "Unmarked rows in the final table.", stored(Table.Rows)},
	{"marked_rows", gauge, "Rows kept in the final table after they left the source.",
		stored(func(t Table) int64 { return t.Progress.Marked })},
	{"lost_rows", gauge, "Rows whose loss no one has acknowledged.", stored(Table.LostRows)},
	{"last_batch", gauge, "Number of the newest batch.",
		stored(func(t Table) int64 { return t.Last })},
	{"batches_waiting", gauge, "Batches shipped and not yet applied.", stored(Table.Waiting)},
	{"windows_to_ship", gauge, "Windows that a first load or a reload has yet to ship.",
		stored(func(t Table) int64 { return int64(t.Heartbeat.PendingWindows) })},
	{"retained_wal_bytes", gauge, "WAL that the replication slot keeps on the source.",
		func(t Table) (int64, bool) { return t.Heartbeat.RetainedWAL, t.Captured() }},
	{"unfit_values_total", counter, "Shipped values that did not fit their BigQuery type.",
		stored(func(t Table) int64 { return t.Progress.Unfit })},
	{"billed_bytes_total", counter, "Bytes that BigQuery billed for the applied batches.",
		stored(func(t Table) int64 { return t.Progress.BytesBilled })},
}

// Captured reports whether the table follows a replication slot.
func (t Table) Captured() bool { return t.Heartbeat.Offset != nil || t.Heartbeat.RetainedWAL > 0 }

func newFamily(name string, kind dto.MetricType, help string) *dto.MetricFamily {
	return &dto.MetricFamily{Name: new("waybill_" + name), Type: &kind, Help: &help}
}

func label(name, value string) *dto.LabelPair {
	return &dto.LabelPair{Name: &name, Value: new(strings.ToValidUTF8(value, "\uFFFD"))}
}

func addSample(family *dto.MetricFamily, value int64, labels ...*dto.LabelPair) {
	sample := &dto.Metric{Label: labels}
	if family.GetType() == counter {
		sample.Counter = &dto.Counter{Value: new(float64(value))}
	} else {
		sample.Gauge = &dto.Gauge{Value: new(float64(value))}
	}
	family.Metric = append(family.Metric, sample)
}

// WritePrometheus writes the tables in the text format of node_exporter's textfile collector.
func WritePrometheus(w io.Writer, tables []Table, now time.Time) error {
	readAt := newFamily("status_timestamp_seconds", gauge, "When the bucket was read.")
	addSample(readAt, now.Unix())
	states := newFamily("table_state", gauge, "1, labelled with the table's state.")
	batchStates := newFamily("table_last_batch_state", gauge, "1, labelled with the state of the newest batch.")
	for _, t := range tables {
		addSample(states, 1, label("table", t.Name), label("target", t.Target), label("state", string(t.Condition)))
		if t.LastState != "" {
			addSample(batchStates, 1, label("table", t.Name), label("target", t.Target), label("state", string(t.LastState)))
		}
	}
	families := []*dto.MetricFamily{readAt, states, batchStates}
	for _, m := range metrics {
		family := newFamily("table_"+m.name, m.kind, m.help)
		for _, t := range tables {
			if value, known := m.value(t); known {
				addSample(family, value, label("table", t.Name), label("target", t.Target))
			}
		}
		families = append(families, family)
	}
	for _, family := range families {
		if len(family.Metric) == 0 {
			continue
		}
		if _, err := expfmt.MetricFamilyToText(w, family); err != nil {
			return err
		}
	}
	return nil
}
