package e2e

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dgryski/go-farm"

	"waybill.invalid/shared/batch"
	"waybill.invalid/shared/record"
	"waybill.invalid/shared/sandbox/rig"
	"waybill.invalid/shared/schema"
)

// wantRefused delivers the second batch, which must fail for the cause and change nothing. It returns the receipt.
func wantRefused(t *testing.T, r *rig.Rig, cause ...string) batch.Receipt {
	t.Helper()
	const rows, ledger = `SELECT * FROM t`, `SELECT * FROM _waybill_batches`
	rowsBefore, ledgerBefore, tablesBefore := r.Query(rows).Lines(), r.Query(ledger).Lines(), r.Tables(r.Env.Dataset)
	announce(r, secondBatch)
	got := receipt(t, r, "t", 2)
	wantVerdict(t, got, batch.Error, cause...)
	wantRows(t, "final table", r.Query(rows).Lines(), rowsBefore)
	wantRows(t, "ledger", r.Query(ledger).Lines(), ledgerBefore)
	wantRows(t, "tables", r.Tables(r.Env.Dataset), tablesBefore)
	wantRows(t, "staging tables", r.Tables(r.Env.StagingDataset), nil)
	if !slices.ContainsFunc(functionEvents(t, r, "batch_error"), func(e functionEntry) bool {
		return e.Severity == "ERROR" && e.Table == "t" && e.Cause == got.Cause
	}) {
		t.Fatalf("no alert for %q", got.Cause)
	}
	return got
}

// Each manifest is refused in turn on one table, and the true one still loads afterwards.
func TestUnusableManifestsChangeNothing(t *testing.T) {
	r := setUp(t, plainTable+`; CREATE TABLE other AS SELECT * FROM t`, "tables: [t, other]")
	r.Push()
	shipUnseen(t, r, plainGrowth)
	genuine, jobs := r.Read(secondBatch.Manifest()), len(r.Jobs())
	forged := func(change func(*batch.Manifest)) []byte {
		m, err := batch.ParseManifest(secondBatch, genuine)
		if err != nil {
			t.Fatal(err)
		}
		change(&m)
		return marshalled(t, m)
	}
	const injection = "x`; DROP TABLE other; --"
	foreign := manifest(t, r, "other", 1).Parts[0].Name
	for _, c := range []struct {
		cause string
		data  []byte
	}{
		{"not valid JSON", genuine[:len(genuine)/2]},
		{"not valid JSON", nil},
		{"over the limit", append(bytes.Repeat([]byte(" "), batch.MaxDocumentBytes), genuine...)},
		{"upgrade the functions", []byte(`{"version": 2, "parts": "of another shape"}`)},
		{"outside this batch's own objects", forged(func(m *batch.Manifest) { m.Parts[0].Name = foreign })},
		{"outside this batch's own objects", forged(func(m *batch.Manifest) { m.Parts[0].Name = "tables/t/parts/../../../" + foreign })},
		{"outside this batch's own objects", forged(func(m *batch.Manifest) { m.Parts[0].Name = "tables/t/parts/000000000002-*-0.csv.gz" })},
		{"but is stored as batch 2", forged(func(m *batch.Manifest) { m.Target = "other" })},
		{"cannot name a BigQuery column", forged(func(m *batch.Manifest) { m.Table.Columns[1].Name = injection })},
		{"cannot name a BigQuery column", forged(func(m *batch.Manifest) { m.Table.Columns[1].Name = "_waybill_deleted_at" })},
		{"unknown type", forged(func(m *batch.Manifest) { m.Table.Columns[1].Type = "STRING) AS c1 FROM other --" })},
		{"is not a column", forged(func(m *batch.Manifest) { m.Table.Key = []string{injection} })},
		{"letters and digits", forged(func(m *batch.Manifest) { m.Lineage = "' OR TRUE --" })},
		{"source_rows is 4", forged(func(m *batch.Manifest) { m.SourceRows++ })},
		{"shipped_rows is 2", forged(func(m *batch.Manifest) { m.ShippedRows-- })},
	} {
		r.Drop()
		r.Write(secondBatch.Manifest(), c.data)
		wantRefused(t, r, c.cause)
	}
	if n := len(r.Jobs()) - jobs; n != 0 {
		t.Errorf("refused manifests cost %d jobs", n)
	}
	r.Write(secondBatch.Manifest(), genuine)
	r.Settle()
	wantFaultless(t, r, "id, v")
	wantSame(t, r, "other", "id, v")
	wantVerdict(t, receipt(t, r, "other", 1), batch.Success)
}

func TestStrayManifestsGetAReceipt(t *testing.T) {
	r := loadedPlain(t)
	genuine, jobs := r.Read(batch.Ref{Target: "t", Batch: 1}.Manifest()), len(r.Jobs())
	for _, name := range []string{
		"manifest.json", "tables/t/batches/2/manifest.json", "tables/_waybill_batches/batches/000000000001/manifest.json",
		"tables/elsewhere.t/batches/000000000001/manifest.json",
	} {
		r.Write(name, genuine)
		r.Settle()
		wantVerdict(t, document[batch.Receipt](t, r, batch.StrayReceipt(name)), batch.Error, name, "is not where")
	}
	r.Write(batch.Ref{Target: "t", Batch: 9}.Manifest(), genuine)
	r.Settle()
	wantVerdict(t, receipt(t, r, "t", 9), batch.Error, "stored as batch 9")

	receipts := r.List(batch.ReceiptsPrefix)
	r.Write("notes.txt", genuine)
	r.Settle()
	wantRows(t, "receipts", r.List(batch.ReceiptsPrefix), receipts)
	if n := len(r.Jobs()) - jobs; n != 0 {
		t.Errorf("stray objects cost %d jobs", n)
	}
	r.Exec(plainGrowth)
	r.Push()
	wantVerdict(t, receipt(t, r, "t", 2), batch.Success)
	wantSame(t, r, "t", "id, v")
}

// plainChecksum sums records whose values hold no comma or quote.
func plainChecksum(text string) uint64 {
	var sum uint64
	for line := range strings.Lines(text) {
		_, fields, _ := strings.Cut(line, ",")
		sum += farm.Fingerprint64([]byte(strings.NewReplacer(",", record.Separator, `"`, "", "\n", "").Replace(fields)))
	}
	return sum
}

// Each fault is caught by its own check, and the next push mends the table with no row lost.
func TestPlantedFaultsFailTheirCheck(t *testing.T) {
	t.Parallel()
	shipped := func(m *batch.Manifest) *batch.Window {
		return &m.Windows[slices.IndexFunc(m.Windows, func(w batch.Window) bool { return w.Content != "" && w.Rows > 0 })]
	}
	for _, c := range []struct {
		name, cause string
		remedy      batch.Remedy
		plant       func(*testing.T, *rig.Rig, *batch.Manifest)
	}{
		{"missing part", "is missing", batch.Replace, func(_ *testing.T, r *rig.Rig, m *batch.Manifest) { r.Delete(m.Parts[0].Name) }},
		{"flipped bit", "with CRC32C", batch.Replace, func(_ *testing.T, r *rig.Rig, m *batch.Manifest) {
			data := r.Read(m.Parts[0].Name)
			data[len(data)/2] ^= 1
			r.Write(m.Parts[0].Name, data)
		}},
		{"not CSV", "could not read it as gzip CSV", batch.Replace, func(t *testing.T, r *rig.Rig, m *batch.Manifest) {
			forgeRecords(t, r, &m.Parts[0], func(text string) string { return text + `"` + confidential })
		}},
		{"record lost", "BigQuery read 2 records", batch.Replace, func(t *testing.T, r *rig.Rig, m *batch.Manifest) {
			forgeRecords(t, r, &m.Parts[0], func(text string) string { return text[strings.Index(text, "\n")+1:] })
		}},
		{"uncounted records", "that the manifest does not count", batch.Replace, func(t *testing.T, r *rig.Rig, m *batch.Manifest) {
			forgeRecords(t, r, &m.Parts[0], func(text string) string { return text + strings.ReplaceAll(text, "20000,", "70000,") })
		}},
		{"altered value", "wrong checksum", batch.Replace, func(t *testing.T, r *rig.Rig, m *batch.Manifest) {
			forgeRecords(t, r, &m.Parts[0], func(text string) string { return strings.Replace(text, confidential+" 7", confidential+" 9", 1) })
		}},
		{"window count", "window check: in 1 windows the source's count is 4, but BigQuery would have 3 rows", batch.Replace,
			func(_ *testing.T, _ *rig.Rig, m *batch.Manifest) { shipped(m).Rows++; m.SourceRows++ }},
		{"window versions", "3 rows with 3 keys and other versions", batch.Replace,
			func(_ *testing.T, _ *rig.Rig, m *batch.Manifest) { shipped(m).Versions++ }},
		{"row outside its window", "values check: 1 staged rows", batch.Replace, func(t *testing.T, r *rig.Rig, m *batch.Manifest) {
			forgeRecords(t, r, &m.Parts[0], func(text string) string {
				text = strings.Replace(text, `,8,"`, `,0,"`, 1)
				m.Parts[0].Checksum = plainChecksum(text)
				return text
			})
		}},
		{"ledger", "ledger check: the ledger's last batch is 0, not 1", batch.Reload,
			func(_ *testing.T, r *rig.Rig, _ *batch.Manifest) { r.Query(`DELETE FROM _waybill_batches WHERE TRUE`) }},
		{"row deleted", "table check: the final table has 4 rows, but the ledger records 5", batch.Reload,
			func(_ *testing.T, r *rig.Rig, _ *batch.Manifest) { r.Query(`DELETE FROM t WHERE id = 2`) }},
		{"row copied", "table check: the final table has 6 rows", batch.Reload,
			func(_ *testing.T, r *rig.Rig, _ *batch.Manifest) {
				r.Query(`INSERT INTO t SELECT * FROM t WHERE id = 2`)
			}},
		{"column dropped", `column "v" was dropped`, batch.Reload,
			func(_ *testing.T, r *rig.Rig, _ *batch.Manifest) { r.Query(`ALTER TABLE t DROP COLUMN v`) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := loadedPlain(t)
			shipUnseen(t, r, plainGrowth)
			forgeManifest(t, r, secondBatch, func(m *batch.Manifest) { c.plant(t, r, m) })
			if got := wantRefused(t, r, c.cause); got.Remedy != c.remedy || got.Attempts != 4 {
				t.Fatalf("want remedy %s after 4 attempts: %+v", c.remedy, got)
			}
			wantExit(t, r.Run("status"), 1, "failed")

			r.Push()
			wantSame(t, r, "t", "id, v")
			if got := receipt(t, r, "t", 2); got.State != batch.Error || got.ReplacedBy != 3 {
				t.Errorf("want batch 2 to be replaced by 3: %+v", got)
			}
			wantVerdict(t, receipt(t, r, "t", 3), batch.Success)
			wantExit(t, r.Run("status"), 0)
		})
	}
}

// The window's count and versions agree, so only the count of distinct keys can tell.
func TestDoubledKeyFailsTheWindowCheck(t *testing.T) {
	r := loadedPlain(t, quietServer())
	r.Query(`UPDATE t SET id = 1 WHERE id = 2`)
	shipUnseen(t, r, `UPDATE t SET v = NULL WHERE id = 4`)
	if got := wantRefused(t, r, "window check", "count is 5, but BigQuery would have 5 rows with 4 keys"); strings.Contains(got.Cause, "versions") {
		t.Fatalf("the versions should agree: %s", got.Cause)
	}
	r.Push()
	wantSame(t, r, "t", "id, v")
}

// BigQuery quotes the value that it cannot cast.
func TestRefusedValueStaysOutOfReceiptsAndLogs(t *testing.T) {
	r := setUp(t, plainTable, "tables: [t]")
	shipUnseen(t, r, "SELECT")
	first := batch.Ref{Target: "t", Batch: 1}
	forgeManifest(t, r, first, func(m *batch.Manifest) { m.Table.Columns[1].Type = schema.Int64 })
	announce(r, first)
	wantVerdict(t, receipt(t, r, "t", 1), batch.Error, "BigQuery: ", "_apply")
	if len(functionEvents(t, r, "batch_error")) == 0 || bytes.Contains(r.Read(first.Receipt()), []byte(confidential)) {
		t.Fatalf("want an alert, and no value in %s", r.Read(first.Receipt()))
	}
	r.Want(`SELECT COUNT(*) FROM t`, "0")
	r.Push("--full")
	wantSame(t, r, "t", "id, v")
}

func TestMergeOverTheLengthLimitIsRefused(t *testing.T) {
	r := setUp(t, `CREATE TABLE t (v text)`, "tables: [t]")
	shipUnseen(t, r, "SELECT")
	first := batch.Ref{Target: "t", Batch: 1}
	forgeManifest(t, r, first, func(m *batch.Manifest) {
		m.Repair = true
		for i := range 1200 {
			name := fmt.Sprintf("c%0249d", i)
			m.Table.Columns = append(m.Table.Columns, schema.Column{ID: name, Name: name, Type: schema.Bool})
		}
	})
	announce(r, first)
	wantVerdict(t, receipt(t, r, "t", 1), batch.Error, "over BigQuery's limit", "fewer columns")
}

func TestMaxBytesBilledStopsTheBatch(t *testing.T) {
	r := setUp(t, plainTable, "tables: [t]", rig.FunctionEnv("WAYBILL_MAX_BYTES_BILLED=15000000"))
	wantExit(t, r.Run("push", "--wait"), 1, "bytes billed", "waybill retry")
	wantVerdict(t, receipt(t, r, "t", 1), batch.Error, "bytes billed")
	r.Want(`SELECT COUNT(*) FROM t`, "0")
}
