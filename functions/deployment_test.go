package functions

import (
	"fmt"
	"strings"
	"testing"
)

func TestEveryInvalidSettingIsReported(t *testing.T) {
	env := map[string]string{"BIGQUERY_PROJECT": "p", "WAYBILL_KEEP_PARTS": "-1h", "WAYBILL_MAX_BYTES_BILLED": "1GB"}
	_, err := readSettings(func(name string) string { return env[name] })
	for name, invalid := range map[string]bool{
		"WAYBILL_BUCKET":           true,
		"WAYBILL_KEEP_PARTS":       true,
		"WAYBILL_MAX_BYTES_BILLED": true,
		"WAYBILL_RETRY_DELAY":      false,
		"BIGQUERY_PROJECT":         false,
	} {
		if strings.Contains(fmt.Sprint(err), name) != invalid {
			t.Errorf("%s, invalid %t: the error is %v", name, invalid, err)
		}
	}
}
