package functions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	"waybill.invalid/functions/internal/audit"
	"waybill.invalid/functions/internal/loader"
	"waybill.invalid/functions/internal/logs"
	"waybill.invalid/functions/internal/sweeper"
	"waybill.invalid/functions/internal/warehouse"
	"waybill.invalid/shared/store"
)

var log = logs.New(os.Stdout)

// deployment is what an instance's invocations share.
type deployment struct {
	bucketName string
	loader     *loader.Loader
	auditor    *audit.Auditor
	sweeper    *sweeper.Sweeper
}

var (
	connecting sync.Mutex
	connected  *deployment
)

// deployed connects on first use, and again after a failure.
func deployed() (*deployment, error) {
	connecting.Lock()
	defer connecting.Unlock()
	var err error
	if connected == nil {
		// The clients outlive the request that happens to make them.
		connected, err = connect(context.Background())
	}
	return connected, err
}

func connect(ctx context.Context) (*deployment, error) {
	s, err := readSettings(os.Getenv)
	if err != nil {
		return nil, err
	}
	bucket, err := store.Open(ctx, s.bucket)
	if err != nil {
		return nil, err
	}
	w, err := warehouse.Open(ctx, s.warehouse)
	if err != nil {
		return nil, errors.Join(err, bucket.Close())
	}
	l := &loader.Loader{Bucket: bucket, Warehouse: w, Log: log, RetryDelay: s.retryDelay}
	return &deployment{
		bucketName: s.bucket,
		loader:     l,
		auditor:    &audit.Auditor{Bucket: bucket, Warehouse: w, Log: log},
		sweeper:    &sweeper.Sweeper{Bucket: bucket, Warehouse: w, Log: log, Loader: l, KeepParts: s.keepParts},
	}, nil
}

type settings struct {
	bucket                string
	warehouse             warehouse.Config
	retryDelay, keepParts time.Duration
}

// readSettings reports all invalid variables together.
func readSettings(getenv func(string) string) (settings, error) {
	var problems []error
	required := func(name string) string {
		if getenv(name) == "" {
			problems = append(problems, fmt.Errorf("%s is not set", name))
		}
		return getenv(name)
	}
	duration := func(name, fallback string) time.Duration {
		d, err := time.ParseDuration(cmp.Or(getenv(name), fallback))
		if err != nil || d < 0 {
			problems = append(problems, fmt.Errorf("%s must be a duration such as %s", name, fallback))
		}
		return d
	}
	maxBytesBilled, err := strconv.ParseInt(cmp.Or(getenv("WAYBILL_MAX_BYTES_BILLED"), "0"), 10, 64)
	if err != nil {
		problems = append(problems, errors.New("WAYBILL_MAX_BYTES_BILLED must be a number of bytes"))
	}
	s := settings{
		bucket: required("WAYBILL_BUCKET"),
		warehouse: warehouse.Config{
			Project:        required("BIGQUERY_PROJECT"),
			Dataset:        required("BIGQUERY_DATASET"),
			StagingDataset: required("BIGQUERY_STAGING_DATASET"),
			Location:       required("BIGQUERY_LOCATION"),
			Endpoint:       getenv("BIGQUERY_ENDPOINT"),
			MaxBytesBilled: maxBytesBilled,
		},
		retryDelay: duration("WAYBILL_RETRY_DELAY", "1s"),
		keepParts:  duration("WAYBILL_KEEP_PARTS", "168h"),
	}
	return s, errors.Join(problems...)
}
