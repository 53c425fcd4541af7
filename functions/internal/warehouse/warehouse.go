// Package warehouse talks to BigQuery.
//
// A job is submitted under an ID that its caller chooses, and a job that
// already has that ID is waited for instead. So whoever repeats a call joins
// the first one, and nothing runs twice.
package warehouse

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"waybill.invalid/functions/internal/bqsql"
)

// callTimeout ends a call that hangs, and the client's own endless retries.
const callTimeout = time.Minute

// Config says where tables live. No manifest can change it.
type Config struct {
	Project, Dataset, StagingDataset, Location string
	// Endpoint, if set, is called without credentials.
	Endpoint string
	// MaxBytesBilled caps each query. Zero leaves the project's own limit.
	MaxBytesBilled int64
}

// Warehouse is one deployment's datasets.
type Warehouse struct {
	config Config
	client *bigquery.Client
}

// Open connects to BigQuery.
func Open(ctx context.Context, config Config) (*Warehouse, error) {
	var options []option.ClientOption
	if config.Endpoint != "" {
		options = append(options, option.WithEndpoint(strings.TrimSuffix(config.Endpoint, "/")+"/"), option.WithoutAuthentication())
	}
	client, err := bigquery.NewClient(ctx, config.Project, options...)
	if err != nil {
		return nil, fmt.Errorf("connect to BigQuery: %w", err)
	}
	client.Location = config.Location
	return &Warehouse{config, client}, nil
}

// Final names a table in the dataset that users read.
func (w *Warehouse) Final(name string) bqsql.Table {
	return bqsql.Table{Project: w.config.Project, Dataset: w.config.Dataset, Name: name}
}

// Staging names a table in the staging dataset.
func (w *Warehouse) Staging(name string) bqsql.Table {
	return bqsql.Table{Project: w.config.Project, Dataset: w.config.StagingDataset, Name: name}
}

// Ledger names a final table's rows in the ledger.
func (w *Warehouse) Ledger(target, lineage string) bqsql.Ledger {
	return bqsql.Ledger{Table: w.Final(bqsql.LedgerTable), Target: target, Lineage: lineage}
}

// JobPrefix starts the IDs of a final table's jobs. Its digest keeps them apart from another deployment's in the project.
func (w *Warehouse) JobPrefix(target string) string {
	digest := sha256.Sum256([]byte(w.Final(target).String()))
	return fmt.Sprintf("waybill_%x", digest[:6])
}

func (w *Warehouse) handle(t bqsql.Table) *bigquery.Table {
	return w.client.DatasetInProject(t.Project, t.Dataset).Table(t.Name)
}

func hasStatus(err error, status int) bool {
	reply, ok := errors.AsType[*googleapi.Error](err)
	return ok && reply.Code == status
}

func exists(err error) bool { return hasStatus(err, http.StatusConflict) }
